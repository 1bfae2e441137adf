"""What is read, and what is kept out before extraction."""

from typing import Annotated

from pydantic import Field, PositiveInt

from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.section import Section, Share


class Fields(Section):
    text_field: Annotated[str | tuple[str, ...], Field(min_length=1)] = "text"
    """The field that holds a row's text or chat. `doc.body` is a nested one; `title,body` or a list joins several."""
    id_field: str = "id"
    """The field that holds a row's own id, which is kept as `source_id`. Rows may lack it."""
    url_field: str = "url"
    """The field that holds a row's URL. Rows may lack it."""


class Source(Fields):
    """An input that every `datapipe run` takes in."""

    path: str
    """A file, a folder, an `s3://`, `https://` or `hf://datasets/` address, or a snapshot such as `CC-MAIN-2026-21`."""
    name: str | None = None
    """The crawl's name. By default that of the file or folder."""
    kind: Kind = "web"
    """What it holds, which picks fitting filters."""
    max_files: PositiveInt | None = None
    """Read only the first files."""
    splits: tuple[str, ...] = ()
    """Of a dataset, read only these splits. By default, all but its test and validation splits."""


class Input(Section):
    """Reading."""

    exclude: tuple[str, ...] = ()
    """Input files to leave out, by name or pattern, such as `"*-00007.warc.gz"`. The dataset's card lists them."""
    respect_opt_out: bool = True
    """Drop pages that say `noai` or reserve text and data mining, in a header or a meta tag."""
    crawled_pdfs: bool = False
    """Read the PDF files inside web archives too. Each costs as much as tens of pages."""
    common_crawl: str = "https://data.commoncrawl.org"
    """Where snapshots are streamed from. Inside AWS, use `s3://commoncrawl`."""


class Urls(Section):
    """Lists that apply before extraction. A domain covers its subdomains, and a URL all that lies below it."""

    block: tuple[str, ...] = ()
    """Domains and URLs to drop."""
    block_files: tuple[str, ...] = ()
    """Files with more of them, one a line."""
    allow: tuple[str, ...] = ()
    """If this or `allow_files` is set, any other URL is dropped. A blocked URL stays blocked."""
    allow_files: tuple[str, ...] = ()
    """Files with more of them, one a line."""


class SourcesRecipe(Section):
    sources: tuple[Source, ...] = ()
    input: Input = Input()
    urls: Urls = Urls()


class SourcesGates(Section):
    max_bad_records: Share = 0.05
    """The share of a crawl's rows and records that may be damaged."""
    max_drift: Share = 0.5
    """How far a crawl's fates, languages or quality scores may lie from those of the earlier crawls of its series."""
    min_extraction_yield: Share = 0.5
    """The share of a crawl's HTML pages that must give text."""
