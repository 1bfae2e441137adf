"""Reads the public data folder that the embedded models are trained from, and splits it the same way for all."""

import argparse
import hashlib
import zlib
from pathlib import Path

import polars as pl

LABELS = Path(__file__).parent / "labels" / "texts.csv"


def data_folder(description: str | None) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds pages/, text/ and labelled/")
    return parser.parse_args().data


def read_set(data: Path, name: str) -> pl.DataFrame:
    """`name` is such as `text/wiki_en`. Of `text/web_en`, only the rows that were read and labelled are used."""
    rows = pl.read_ndjson(data / f"{name}.jsonl.zst", infer_schema_length=None)
    if name == "text/web_en":
        return rows.filter(hashes_of(rows["text"]).is_in(read_labels()["sha256"].implode()))
    return rows


def read_labels() -> pl.DataFrame:
    return pl.read_csv(LABELS, schema_overrides={"sha256": pl.String})


def hashes_of(contents: pl.Series) -> pl.Series:
    """Of pages or texts, as the labels name them."""
    return pl.Series("sha256", [hashlib.sha256(each).hexdigest()[:16] for each in contents.cast(pl.Binary)], pl.String)


def is_held_out(keys: pl.Series) -> pl.Series:
    """One key in five. No embedded model but the extractor is trained on these."""
    return pl.Series([zlib.crc32(key.encode()) % 5 == 0 for key in keys], dtype=pl.Boolean)


def host_of(urls: pl.Series) -> pl.Series:
    return urls.str.extract(r"//(?:www\.)?([^/]*)").fill_null("")


def read_texts(data: Path, name: str, *, held_out: bool = False) -> pl.Series:
    """The training part of a set under text/, or the rest. Wikipedia is split by title."""
    rows = read_set(data, f"text/{name}")
    return rows.filter(is_held_out(rows["title" if "title" in rows.columns else "text"]) == held_out)["text"]


def lines_of(texts: pl.Series, min_characters: int = 1) -> pl.Series:
    lines = texts.str.split("\n").explode().str.strip_chars()
    return lines.filter(lines.str.len_chars() >= min_characters).unique(maintain_order=True)


def some(texts: pl.Series, count: int, seed: int = 0) -> pl.Series:
    return texts.sample(min(count, len(texts)), seed=seed, shuffle=True)


def pieces_of(texts: pl.Series, characters: int) -> pl.Series:
    """The texts cut into pieces of about this length. A cut never splits a Latin word."""
    piece = pl.col("text").str.extract_all(rf"(?s).{{1,{min(characters, 100)}}}[A-Za-z]*")
    parts = texts.to_frame("text").select(piece).with_row_index("owner").explode("text").drop_nulls()
    number = pl.int_range(pl.len()).over("owner") // max(characters // 100, 1)
    return parts.group_by("owner", number.alias("number"), maintain_order=True).agg(pl.col("text").str.join())["text"]
