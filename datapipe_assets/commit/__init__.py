"""How any stage's partition is fingerprinted, stored, judged and committed. Nothing here knows a particular stage."""
