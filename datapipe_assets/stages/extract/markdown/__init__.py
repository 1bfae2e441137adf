"""Writes the chosen blocks as Markdown. This is plain Python, so it is spent only on the text that is kept."""
