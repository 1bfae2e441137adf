"""From a part to its records, by the reader for each file's format."""

from collections.abc import Iterator

from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.sources import Fields
from datapipe_assets.stages.read.archives import read_archive, read_wacz
from datapipe_assets.stages.read.containers import Container, Limits, read_container
from datapipe_assets.stages.read.files import read_code, read_document, read_packed_code
from datapipe_assets.stages.read.formats import Format, format_of, unknown_format
from datapipe_assets.stages.read.opened import REPLACE_OR_EXCLUDE, Opened, Options, opened
from datapipe_assets.stages.read.part import WHOLE, Part, Piece
from datapipe_assets.stages.read.record import EMPTY, Record, Unread, unread_record
from datapipe_assets.stages.read.tables.records import read_table
from datapipe_assets.stages.read.unpack import Damage
from datapipe_assets.stages.read.wiki.dump import read_dump


def read_part(part: Part, fields: Fields, respect_opt_out: bool, crawled_pdfs: bool = False) -> Iterator[Record]:
    """`respect_opt_out` and `crawled_pdfs` are the keys of the recipe's `input`."""
    options = Options(fields, respect_opt_out, crawled_pdfs)
    if part.format == "unread":
        yield from (unread_record(name, part.unread[name]) for name in part.members)
    elif part.format == "code":
        yield from read_code(part)
    elif part.format == "documents":
        for name in part.members:
            with opened(part.location_of(name), name) as file:
                yield from _read_file(file, format_of(name), WHOLE, options, Limits(part.size))
    else:
        piece, limits = Piece(part.piece, part.pieces, part.span), Limits(part.size * part.pieces)
        with opened(part.location, part.file) as file:
            yield from _read_file(file, part.format, piece, options, limits, part.splits)


def _read_file(
    file: Opened, format: Format | None, piece: Piece, options: Options, limits: Limits, splits: tuple[str, ...] = ()
) -> Iterator[Record]:
    record = None
    try:
        for record in _records(file, format, piece, options, limits, splits):
            yield record
    except Damage as damage:
        raise DatapipeError(f"{file.label} cannot be read: {damage}. {REPLACE_OR_EXCLUDE}") from None
    # An archive of requests alone is ordinary. Any other file without a record may be a failed export.
    if record is None and piece == WHOLE and format not in ("warc", "wacz"):
        yield unread_record(file.file, Unread(EMPTY, "it holds no row, page or file"))


def _records(
    file: Opened, format: Format | None, piece: Piece, options: Options, limits: Limits, splits: tuple[str, ...]
) -> Iterator[Record]:
    def read_member(member: Opened, own: Piece) -> Iterator[Record]:
        return _read_file(member, format_of(member.file), own, options, limits, splits)

    def read_members(container: Container) -> Iterator[Record]:
        if format == "packed_code":
            return read_packed_code(container, piece, read_member)
        return container.records(piece, splits, read_member)

    match format:
        case "warc":
            yield from read_archive(file, piece, options)
        case "wacz":
            yield from read_wacz(file, piece, options)
        case "jsonl" | "csv" | "parquet" | "arrow":
            yield from read_table(file, format, piece, options.fields)
        case "wiki":
            yield from read_dump(file, piece)
        case "zip" | "tar" | "packed_code":
            yield from read_container(file, piece, limits, read_members)
        case "documents":
            yield read_document(file, options.respect_opt_out)
        case _:
            yield unread_record(file.file, unknown_format(file.file))
