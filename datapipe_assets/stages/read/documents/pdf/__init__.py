"""A PDF only says where each glyph is drawn. PDFium gives the glyphs, and these modules find the structure."""
