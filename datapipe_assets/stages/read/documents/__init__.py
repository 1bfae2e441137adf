"""Converts each document format to plain HTML, from which the extractor writes Markdown."""
