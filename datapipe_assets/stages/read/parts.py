from collections.abc import Iterator

from datapipe_assets.recipe.sources import Fields
from datapipe_assets.stages.read.archives import read_archive, read_wacz
from datapipe_assets.stages.read.files import read_code, read_documents
from datapipe_assets.stages.read.part import Part
from datapipe_assets.stages.read.record import Record
from datapipe_assets.stages.read.tables import read_table


def read_part(part: Part, fields: Fields, respect_opt_out: bool) -> Iterator[Record]:
    match part.format:
        case "warc":
            return read_archive(part, respect_opt_out)
        case "wacz":
            return read_wacz(part, respect_opt_out)
        case "documents":
            return read_documents(part, respect_opt_out)
        case "code":
            return read_code(part)
        case "jsonl" | "csv" | "parquet":
            return read_table(part, fields)
