from typing import Literal

Kind = Literal["web", "wiki", "books", "papers", "math", "code", "synthetic"]
"""What a source holds. Each stage picks the filters that fit it."""
