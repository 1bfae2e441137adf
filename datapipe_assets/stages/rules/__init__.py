"""Signals for the rule table, and its verdict."""
