"""After a takedown, no byte under the home holds the text: not in a table, a report, a history or tokens."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from datapipe_assets.maintenance.garbage import find_garbage, remove
from datapipe_assets.maintenance.purge import purge_of
from datapipe_assets.maintenance.takedown import find_documents, new_takedown, request_takedown
from datapipe_assets.resources.tokenizer_model import load_codec
from tests.samples import UNFILTERED, files_under, gibberish

TEXT, OTHERS = gibberish(0), [gibberish(number) for number in range(1, 7)]
NAMED = {"url": "https://named.example/page", "text": TEXT}
MIRROR = {"url": "https://mirror.example/copy", "text": f"{TEXT} Reprinted here."}


def holders(home, text=TEXT):
    words, found = text[200:260], []
    codecs = [load_codec(path.read_bytes()) for path in home.glob("store/data/dataset/tokenizer/*/*")]
    # Without the first and last tokens, which depend on what stands beside them.
    spellings = [next(codec.encode(pl.Series([words]), {}))[2:-2].astype(np.uint16).tobytes() for codec in codecs]
    for path in filter(Path.is_file, home.rglob("*")):
        content = path.read_bytes()
        if content.startswith(b"PAR1") and path.suffix == ".parquet":
            content = b"".join(
                cell if isinstance(cell, bytes) else str(cell).encode()
                for row in pl.read_parquet(content).rows()
                for cell in row
            )
        if any(each in content for each in [words.encode(), *spellings]):
            found.append(str(path.relative_to(home)))
    return found


def take_down(pipeline, *targets, remove_versions=True):
    request_takedown(pipeline.plan.store, takedown := new_takedown(targets or ["named.example"], remove_versions))
    assert pipeline.run() == []
    return purge_of(pipeline.plan, takedown.name)


@pytest.fixture
def built(pipeline):
    assert (
        pipeline.recipe(UNFILTERED)
        .add_rows("a", [NAMED, *OTHERS[:3]], files=2)
        .add_rows("b", [MIRROR, *OTHERS[3:]])
        .run()
        == []
    )
    return pipeline


def test_the_text_goes_from_everywhere_and_only_its_chunks_are_written(built):
    home = built.home.folder
    assert {path.split("/")[1] for path in holders(home)} == {"data", "datasets", "reports"}
    (next(home.glob("store/data/*/extracted/*")) / "killed.parquet#1").write_text(TEXT)
    (home / "store/datasets/default/unfinished").mkdir()
    (home / "store/datasets/default/unfinished/train-00000.bin").write_text(TEXT)
    before = files_under(home / "store/data")
    assert take_down(built).records == 2 and holders(home) == [] and sorted(built.texts().values()) == sorted(OTHERS)
    assert (
        len([path for path in files_under(home / "store/data").items() - before.items() if "/extracted/" in str(path)])
        == 2
    )


def test_a_domain_that_was_never_crawled_rewrites_nothing(built):
    before = files_under(built.home.folder / "store/data")
    take_down(built, "never.example")
    assert files_under(built.home.folder / "store/data") == before and built.stages_worked() <= {
        "extracted",
        "dataset_report",
    }


def test_older_versions_are_listed_and_left_unless_asked(built):
    old = built.dataset
    assert [old.endswith(name) for name in take_down(built, remove_versions=False).versions_holding] == [True]
    assert {str(built.home.folder / Path(path).parent) for path in holders(built.home.folder)} == {old}


@pytest.mark.parametrize("recipe", ['urls.block = ["named.example"]', "dedup.enabled = false", "rules.max_words = 73"])
def test_a_copy_goes_though_no_cluster_holds_it(pipeline, recipe):
    tables = "".join(f"{table}.enabled = false\n" for table in ("language", "quality", "toxicity"))
    rows = [NAMED, {**MIRROR, "text": f"{TEXT} {'Again and again. ' * 2}"}, "Short and other. " * 20]
    pipeline.recipe(f"{tables}{recipe}" + ("" if "rules" in recipe else "\nrules.enabled = false")).add_rows(
        "a", rows
    ).run("scrubbed")
    pipeline.add_rows("b", [gibberish(9, lines=3)], kind="books")
    take_down(pipeline)
    assert holders(pipeline.home.folder) == [] and pipeline.ledger()["fate"].to_list().count("taken_down") == 2


def test_a_near_copy_that_arrives_later_stays_out(built):
    take_down(built)
    later = [{"url": "https://sub.named.example/new", "text": "New."}, f"First a new line.\n{TEXT}", gibberish(50)]
    assert built.add_rows("later", later).run() == []
    assert built.ledger().filter(crawl="later")["fate"].to_list() == ["taken_down", "taken_down", "kept"]
    assert holders(built.home.folder) == []


@pytest.mark.parametrize("collected", [False, True])
def test_an_earlier_text_of_the_url_is_found(pipeline, collected):
    pipeline.recipe(UNFILTERED).add_rows("a", [NAMED, *OTHERS]).run()
    first = pipeline.dataset
    pipeline.add_rows("a", [{**NAMED, "text": gibberish(77)}, *OTHERS]).run()
    if collected:
        remove(pipeline.plan, find_garbage(pipeline.plan))
    assert any(map(first.endswith, take_down(pipeline).versions_removed))
    assert holders(pipeline.home.folder) == holders(pipeline.home.folder, gibberish(77)) == []


@pytest.mark.parametrize("job", ["resolve_takedowns", "deduplicate_and_scrub", "purge"])
def test_any_later_run_finishes_a_killed_takedown(built, monkeypatch, job):
    def dying(corpus, tasks):
        if any(task.job == job for task in tasks):
            raise KeyboardInterrupt
        return launch(corpus, tasks)

    launch = built._launch
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(built, "_launch", dying)
        take_down(built)
    assert built.recipe(f"dedup.minhash.threshold = 1\n{UNFILTERED}").run() == [] and holders(built.home.folder) == []


def test_copies_that_other_crawls_kept_are_known_beforehand(pipeline):
    pipeline.recipe(f'{UNFILTERED}[dedup]\nscope = "crawl"').add_rows("a", [NAMED]).add_rows("b", [MIRROR]).run()
    removed = find_documents(pipeline.plan, ["named.example"])
    assert {each.crawl: each.because for each in removed} == {"a": "named", "b": "duplicate"}


def test_the_command_and_an_old_history(built, datapipe):
    import dagster as dg

    @dg.op
    def answer(context):
        context.add_output_metadata({"documents": TEXT})
        return 1

    home, old = built.home.folder, built.dataset
    with dg.DagsterInstance.from_config(str(home / "dagster")) as instance:
        dg.job(name="explain")(lambda: answer() and None).execute_in_process(instance=instance)
    assert any(path.startswith("dagster/") for path in holders(home))
    untouched = files_under(home / "store")
    planned = datapipe("takedown", "NAMED.example", "--dry-run", "--home", home).stdout
    assert old in planned and "mirror.example/copy" in planned and files_under(home / "store") == untouched
    assert old in datapipe("takedown", "NAMED.example", "--home", home).stdout
    difference = json.loads(datapipe("diff", "--json", "--home", home).stdout)
    assert (difference["added"], difference["fates_of_removed"]) == (0, {"taken_down": 1})
    datapipe("gc", "--dataset", old, "--yes", "--home", home)
    assert holders(home) == []
