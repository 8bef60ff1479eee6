"""What surrounds a run: its folder, its processes and its progress."""
