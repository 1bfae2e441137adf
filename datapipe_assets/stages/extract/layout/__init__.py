"""Reads a tree as a browser would show it, and cuts its text into blocks."""
