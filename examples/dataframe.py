"""The library on a DataFrame, with no home: python examples/dataframe.py"""

import polars as pl

from datapipe_assets import deduplicate, extract, redact, score

ARTICLE = """<html><body><nav><a href="/">Home</a> <a href="/shop">Shop</a></nav><article><h1>Why bread rises</h1>
<p>Yeast feeds on the sugars in flour and gives off carbon dioxide. Kneading links the flour's proteins into gluten,
a stretchy net that traps the gas in thousands of small bubbles, so that the dough swells as it rests.</p>
<p>In the oven the bubbles expand further, until the heat sets the starch around them. That is why a loaf keeps its
shape once it has cooled. Questions are welcome at baker@hollowmill.org.</p></article></body></html>"""

pages = pl.DataFrame({"site": ["bakery", "mirror"], "text": [extract(ARTICLE), extract(ARTICLE.encode())]})
documents = redact(score(deduplicate(pages)))
for document in documents.iter_rows(named=True):
    print(f"{document['site']}: {document['language']}, quality {document['quality']:.2f}\n\n{document['text']}")
