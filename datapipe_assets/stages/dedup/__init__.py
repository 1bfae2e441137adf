"""Signatures, candidate pairs and verified clusters, in memory that does not grow with the crawl."""
