"""Keeping a home in order: taking inputs in, mending, freeing space and takedowns."""
