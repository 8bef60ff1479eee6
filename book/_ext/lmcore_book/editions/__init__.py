"""What Sphinx does to build a translated edition from the English one."""
