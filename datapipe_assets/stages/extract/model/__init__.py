"""The learned model, which says of each block whether it is main text."""
