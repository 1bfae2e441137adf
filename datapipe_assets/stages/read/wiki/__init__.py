"""MediaWiki XML dumps, and the wikitext in them."""
