"""Our own HTML parser: one pass over the bytes builds a tree, by the rules of HTML5 that bear on a page's text."""
