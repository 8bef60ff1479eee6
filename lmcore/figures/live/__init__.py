"""The course models in the reader's browser, which redraw a figure for the reader's own text."""
