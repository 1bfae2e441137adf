"""Writes the chosen blocks as Markdown. Formulas, languages and the like are looked into only for text that is kept."""
