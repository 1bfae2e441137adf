"""The passes that tell what each line of a text is. `text/structure.py` runs them."""
