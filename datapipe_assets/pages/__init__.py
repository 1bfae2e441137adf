"""The data lead's pages: the report, the documents, thresholds and takedowns."""
