"""Stages as Dagster assets."""
