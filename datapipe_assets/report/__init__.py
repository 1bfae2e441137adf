"""The dataset's report page and its card."""
