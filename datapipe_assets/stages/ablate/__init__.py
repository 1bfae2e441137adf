"""Judges mixtures by the models that they train."""
