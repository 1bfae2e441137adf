"""Rows of JSON, CSV, Parquet and Arrow files."""
