"""Faster forms of what the plain model does. A test proves each one equal to the plain form."""
