KEPT = "kept"
"""The fate of a document that goes on. Any other fate is the reason for which a stage dropped it."""
