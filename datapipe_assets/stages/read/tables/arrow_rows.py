"""Parquet and Arrow files. Binary values, such as pictures, are never loaded."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from io import BufferedReader
from itertools import accumulate
from typing import IO, Any

from datapipe_assets.stages.read.opened import Opened, spooled
from datapipe_assets.stages.read.part import Piece
from datapipe_assets.stages.read.tables.row import Row, field_key
from datapipe_assets.stages.read.unpack import Damage, Unpacked

_BATCH_ROWS, _BATCH_BYTES = 256, 4 << 20
_BUFFER_BYTES = 4 << 20
_FEWEST_GROUPS = 4  # With fewer, pieces do better to share them.


def parquet_rows(stored: IO[bytes], piece: Piece, wanted: Sequence[str]) -> Iterator[Row]:
    with _reading(stored, "Parquet") as stream:
        table = _open_parquet(stream)
        total = table.metadata.num_rows
        start, stop = piece.span or (total * piece.number // piece.among, total * (piece.number + 1) // piece.among)
        leaves = {number: table.schema.column(number) for number in range(table.metadata.num_columns)}
        read = {n: leaf.path for n, leaf in leaves.items() if not _is_binary(leaf) or field_key(leaf.path) in wanted}
        at = 0
        for number in range(table.num_row_groups):
            group = table.metadata.row_group(number)
            first, at = at, at + group.num_rows
            if at <= start or first >= stop or not group.num_rows:
                continue
            size = sum(group.column(column).total_uncompressed_size for column in read)
            rows = max(min(_BATCH_BYTES * group.num_rows // max(size, 1), _BATCH_ROWS), 1)
            for batch in table.iter_batches(rows, [number], list(read.values()), use_threads=False):
                skipped = max(start - first, 0)
                if skipped < len(batch):
                    yield from _rows(
                        batch.slice(skipped, min(stop - first, len(batch)) - skipped), first + skipped, wanted
                    )
                if (first := first + len(batch)) >= stop:
                    break


def row_group_starts(file: Opened, count: int) -> list[int]:
    """The first rows of up to `count` runs of row groups."""
    if Unpacked(file.stream).is_packed:
        return []
    file.stream.seek(0)
    with _reading(file.stream, "Parquet") as stream:
        metadata = _open_parquet(stream).metadata
    groups = metadata.num_row_groups
    starts = [0, *accumulate(metadata.row_group(number).num_rows for number in range(groups))]
    return [starts[groups * number // count] for number in range(count)] if groups >= _FEWEST_GROUPS else []


def arrow_rows(stored: IO[bytes], piece: Piece, wanted: Sequence[str]) -> Iterator[Row]:
    with _reading(stored, "Arrow") as stream:
        first, index = 0, 0
        for batch in _arrow_batches(stream, wanted):
            for start in range(0, len(batch), _BATCH_ROWS):
                if piece.is_dealt(index):
                    yield from _rows(batch.slice(start, _BATCH_ROWS), first + start, wanted)
                index += 1
            first += len(batch)


def _arrow_batches(stream: IO[bytes], wanted: Sequence[str]) -> Iterator[Any]:
    import pyarrow as pa

    from datapipe_assets.stages.read.tables.arrow_values import without_binary

    is_file = stream.read(6) == b"ARROW1"  # The `datasets` library writes the other form, a stream.
    open_reader = pa.ipc.open_file if is_file else pa.ipc.open_stream
    stream.seek(0)
    schema = open_reader(stream).schema
    stream.seek(0)
    source = stream
    has_binary = any(without_binary(field.type) != field.type for field in schema)
    if has_binary and isinstance(stream, BufferedReader) and isinstance(getattr(stream.raw, "name", None), str):
        source = pa.memory_map(stream.name)  # A batch is read in one piece, but of a map only what is used.
    read = [n for n, field in enumerate(schema) if without_binary(field.type) or field_key(field.name) in wanted]
    reader = open_reader(source, options=pa.ipc.IpcReadOptions(included_fields=read, use_threads=False))
    for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
        batch.validate(full=True)  # pyarrow trusts a file's offsets, and would crash on wrong ones.
        yield batch


def _rows(batch: Any, before: int, wanted: Sequence[str]) -> Iterator[Row]:
    from datapipe_assets.stages.read.tables.arrow_values import python_values

    columns = {}
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        if (values := python_values(column, keep_binary=field_key(name) in wanted)) is not None:
            columns[name] = values
    keys = list(map(field_key, columns))
    for index in range(len(batch)):
        cells = [values[index] for values in columns.values()]
        yield Row(before + index + 1, dict(zip(keys, cells, strict=True)), dict(zip(columns, cells, strict=True)))


def _open_parquet(stream: IO[bytes]) -> Any:
    from pyarrow.parquet import ParquetFile

    # Spark's timestamps would overflow as nanoseconds.
    return ParquetFile(
        stream,
        buffer_size=_BUFFER_BYTES,
        pre_buffer=False,
        coerce_int96_timestamp_unit="us",
        arrow_extensions_enabled=False,
    )


def _is_binary(leaf: Any) -> bool:
    is_bytes = leaf.physical_type in ("BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY")
    return is_bytes and leaf.logical_type.type not in ("STRING", "JSON", "ENUM", "DECIMAL", "FLOAT16")


@contextmanager
def _reading(stored: IO[bytes], format: str) -> Iterator[IO[bytes]]:
    """The library gets a stream and never an address, so that its messages cannot quote a signed one."""
    import pyarrow as pa

    with ExitStack() as stack:
        unpacked = Unpacked(stored)
        stream = stack.enter_context(spooled(unpacked)) if unpacked.is_packed else stored
        stream.seek(0)
        try:
            yield stream
        except (pa.ArrowException, OSError, UnicodeDecodeError, OverflowError) as error:
            cause = "a string is not UTF-8" if isinstance(error, UnicodeDecodeError) else str(error).split("\n")[0]
            raise Damage(f"it is not valid {format} ({cause.rstrip('. ')})") from None
