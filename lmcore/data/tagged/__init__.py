"""Words with tags, in the layouts and the schemes that people have them in."""
