"""Scores documents for quality, and decides on a combination of the scores."""
