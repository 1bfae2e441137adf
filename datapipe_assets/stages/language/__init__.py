"""Names each document's language, and decides which to keep."""
