import argparse
import re
import tempfile
from pathlib import Path

from datapipe_assets.cli.options import add_home, open_plan
from datapipe_assets.errors import DatapipeError

_MOST_ROWS_SHOWN, _CELL_CHARACTERS = 200, 300


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("sql", metavar="SQL", help="in DuckDB's dialect; `describe documents` lists the columns")
    parser.add_argument("--json", action="store_true", help="write a JSON line for each row")
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    import duckdb
    import polars as pl

    from datapipe_assets.cli.printing import print_json_lines, print_table, say
    from datapipe_assets.insight.documents import scan_documents

    documents = scan_documents(open_plan(args))
    with tempfile.TemporaryDirectory(prefix="datapipe-") as folder:
        table, answer = Path(folder, "documents.parquet"), Path(folder, "answer.parquet")
        connection = duckdb.connect(config={"temp_directory": folder, "autoinstall_known_extensions": False})

        def write(frame: pl.LazyFrame) -> None:
            frame.sink_parquet(table, compression="lz4")
            connection.read_parquet(str(table)).create_view("documents")

        try:
            # Against an empty table first, so that a mistake shows at once.
            write(pl.LazyFrame(schema=documents.collect_schema()))
            if (result := connection.sql(args.sql)) is None:
                raise DatapipeError("The query gives no rows. Begin it with SELECT.")
            if not re.match(r"(?i)\s*(describe|show)\b", args.sql):
                write(documents.select(_columns_used(args.sql, documents.collect_schema().names())))
                result = connection.sql(args.sql)
            sums = (
                f'"{name}"' for name, kind in zip(result.columns, result.types, strict=True) if str(kind) == "HUGEINT"
            )
            casts = ", ".join(f"{name}::BIGINT AS {name}" for name in sums)  # Parquet would make them floats.
            connection.sql(f"SELECT * {f'REPLACE ({casts})' if casts else ''} FROM result").write_parquet(str(answer))
        except duckdb.Error as error:
            raise DatapipeError(f"The query failed. {str(error).strip()}") from None
        rows = pl.scan_parquet(answer).with_columns(pl.col(pl.Decimal).cast(pl.Float64))
        if args.json:
            for batch in rows.collect_batches():
                print_json_lines(batch)
            return
        shown = rows.head(_MOST_ROWS_SHOWN + 1).with_columns(pl.col(pl.String).str.head(_CELL_CHARACTERS)).collect()
        print_table("", shown.columns, shown.head(_MOST_ROWS_SHOWN).rows())
        if shown.height > _MOST_ROWS_SHOWN:
            say(f"These are the first {_MOST_ROWS_SHOWN} rows. --json writes them all.")


def _columns_used(sql: str, names: list[str]) -> list[str]:
    """Those that the query names, so that text is read only if it is wanted; or all, if it may mean all."""
    sql = sql.lower()
    if re.search(r"(\b(select|distinct|all)|[,.])\s*\*|\b(columns|summarize|pivot)\b|(^|\()\s*from\b", sql):
        return names
    words = set(re.findall(r"\w+", sql))
    return [name for name in names if name.lower() in words] or ["fate"]
