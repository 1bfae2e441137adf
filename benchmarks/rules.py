"""How often our rules and datatrove's make the same call on the same English texts: python -m benchmarks.rules HOME"""

import argparse
import tempfile
from pathlib import Path

import polars as pl
from datapipe_assets.commit.journeys import all_chunks, journeys
from datapipe_assets.graph.planning import plan_of

from benchmarks.rival import datatrove
from datapipe_assets.home import open_home
from datapipe_assets.recipe.rules import Rules
from datapipe_assets.stages.rules.signals import measure_signals
from datapipe_assets.stages.rules.verdict import rule_fates

# datatrove's bound for repeated lines, and none of the basic rules that it lacks.
_BASIC = "min_characters max_characters min_letter_share min_distinct_line_share max_copyright_signs max_error_page"
_AS_DATATROVE = Rules.model_validate({"max_repeated_line_characters": 0.01, **dict.fromkeys(_BASIC.split(), False)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("home", type=Path)
    chunks = all_chunks(plan_of(open_home(parser.parse_args().home.absolute())))
    documents = journeys(chunks, ["id", "url", "text", "language", "license"]).collect()
    english = documents.filter(pl.col("stage") != "language_tagged", language="en")
    signals = measure_signals(english, "web", remove_lines=True).hstack(english.select("language", "license"))
    with tempfile.TemporaryDirectory() as folder:
        (rows := Path(folder, "rows", "rows.jsonl")).parent.mkdir()
        english.select("id", "text").write_ndjson(rows)
        theirs = english["id"].is_in(datatrove("filter", rows, folder)[1]["kept"])
    ours = rule_fates(signals, _AS_DATATROVE, "web")
    differing = ours.filter((ours == "kept") != theirs)
    print(f"The same call on {1 - len(differing) / len(ours):.2%} of {len(ours):,} texts. Our fates where it differs:")
    print(dict(differing.value_counts(sort=True).rows()))


if __name__ == "__main__":
    main()
