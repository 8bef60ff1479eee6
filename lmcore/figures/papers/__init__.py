"""The three papers at a glance, and their claims put to the test."""
