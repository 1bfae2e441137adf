KEPT = "kept"
"""The fate of a document that goes on. Any other fate is the reason for which a stage dropped it."""
PENDING = "pending"
"""Shown for a document whose next stage is not committed: it has not run, is outdated, or waits behind a failure."""
