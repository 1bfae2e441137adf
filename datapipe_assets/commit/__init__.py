"""How any stage's partition is fingerprinted, computed, judged and committed."""
