"""Judges recipes and mixtures by the small models that they train."""
