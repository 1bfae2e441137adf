"""Stages as Dagster assets, and what Dagster is told about them."""

import warnings

import dagster as dg

# Checks per partition are a preview feature, which is why Dagster's minor version is pinned.
warnings.filterwarnings("ignore", category=dg.PreviewWarning)
warnings.filterwarnings("ignore", category=dg.BetaWarning)
