"""A small crawl of our own pages, for the demo and the tests."""
