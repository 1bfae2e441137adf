"""Configuration for a cluster, and a whole one on loopback."""
