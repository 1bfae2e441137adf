"""The learned extractor. A page passes through slim, the parser, blocks, features, scores and render, in turn."""
