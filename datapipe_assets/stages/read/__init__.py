"""Finds the files of a crawl and reads them as records: web archives, rows and folders of files."""
