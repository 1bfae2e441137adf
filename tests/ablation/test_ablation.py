import json
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

from datapipe_assets.ablation import candidates
from datapipe_assets.ablation.comparison import Experiment, compare
from datapipe_assets.ablation.proposal import propose
from datapipe_assets.ablation.regression import Choices, best_weights
from datapipe_assets.ablation.results import within_spread
from datapipe_assets.ablation.runs import draw_windows
from datapipe_assets.ablation.sizes import SIZES, Size
from datapipe_assets.ablation.targets import TARGET_BYTES, hold_out, read_targets
from datapipe_assets.demo.articles import CHINESE, ENGLISH
from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.loading import load_recipe
from datapipe_assets.runner.build import Builder
from datapipe_assets.runner.tasks import execute
from tests.conftest import Pipeline
from tests.datasets import UNFILTERED, texts

SMALL = Size(width=32, layers=1, context=32, batch=8, steps=25)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """As `run --no-pack` leaves it. A few English documents are in it twice."""
    pytest.importorskip("torch")
    pipeline, english = Pipeline(tmp_path_factory.mktemp("ablation"), shards=1, buckets=1), texts(ENGLISH, 60)
    pipeline.recipe(UNFILTERED).add_rows("english", english + english).add_rows("chinese", texts(CHINESE, 60))
    assert pipeline.run(until="cross_crawl_deduplicated") == []
    recipes = {
        name: f'mixture.groups = [{{name = "a", sources = ["{name}"], weight = 1}}]' for name in ("english", "chinese")
    }
    recipes |= {"all": UNFILTERED, "no-chinese": UNFILTERED + "language.thresholds = {en = 0.5}\ngates.enabled = false"}
    recipes["both"] = 'mixture.groups = [{name = "zh", languages = ["zh"], epochs = 0.1}]'
    for name, toml in recipes.items():
        (pipeline.folder / f"{name}.toml").write_text(toml)
    (pipeline.folder / "zh.txt").write_text("\n".join(texts(CHINESE, 10, seed=5)))
    return pipeline


def building(pipeline):
    launcher = SimpleNamespace(
        load_models=lambda corpus: corpus.load_models(),
        run=lambda corpus, tasks: ((task, execute(corpus, task)) for task in tasks),
    )
    return nullcontext(Builder(pipeline.corpus, launcher, pipeline.said.append))


def paths(pipeline, *names):
    return [str(pipeline.folder / (name if "." in name else f"{name}.toml")) for name in names]


def test_the_command_finds_each_source_best_served_by_its_own_mixture(datapipe, home):
    options = ["--steps", 10, "--seeds", 1, "--workers", 1, "--json", "--home", home.home.folder]
    found = json.loads(datapipe("ablate", *paths(home, "english", "chinese"), *options).stdout)
    assert list(found["ranking"]) == ["all sources", "chinese", "english"]
    assert list(found["ranking"]["english"]) == ["english", "chinese"]
    assert list(found["ranking"]["chinese"]) == ["chinese", "english"]
    assert len(ElementTree.parse(found["plot"]).findall("{*}rect[@x]")) == 6


def test_whole_recipes_are_compared_and_leave_the_home_as_it_was(home):
    (home.folder / "same.toml").write_text(UNFILTERED)
    found = compare(
        building(home), paths(home, "no-chinese", "all", "same"), Experiment(SMALL, 3, paths(home, "zh.txt"))
    )
    assert list(found.ranking["zh"]) == ["all", "same", "no-chinese"]
    assert found.verdict("zh") == "within the spread: all, same"
    assert len(set(found.seeds["zh"]["all"])) == 3
    assert found.dataset_tokens["no-chinese"] < found.dataset_tokens["all"]
    assert home.home.recipe_file.read_text() == UNFILTERED
    assert not home.plan.store.list("datasets")
    assert len(list(Path(home.home.store_url).glob("data/*/tokenizer/*/*"))) == 1


def test_a_recipe_that_keeps_far_more_does_not_retrain_the_homes_tokenizer(pipeline):
    pipeline.recipe(UNFILTERED + "language.thresholds = {zh = 0.5}\ngates.enabled = false")
    pipeline.add_rows("rows", texts(CHINESE, 10) + texts(ENGLISH, 300)).run()
    before = pipeline.dataset
    (pipeline.folder / "all.toml").write_text(UNFILTERED)
    with building(pipeline) as builder:
        candidates.try_out(builder, "all", load_recipe(pipeline.folder / "all.toml"))
    assert pipeline.dataset == before


def test_no_copy_of_a_held_out_document_is_trained_on(home, tmp_path):
    with building(home) as builder:
        targets = hold_out(candidates.bring_up_to_date(builder))
        recipe = home.corpus.recipe.model_validate(
            {**home.corpus.recipe.model_dump(exclude_unset=True), "dedup": {"enabled": False}}
        )
        plan = candidates.try_out(builder, "copies", recipe)
    codec = candidates.load_codec(plan.files.read_bytes(plan.require(plan.pipeline["tokenizer"])[0].files["model"]))

    def copies(held_out, name):
        text = codec.decode(candidates.read_pools(plan, 10**6, held_out, tmp_path / name).tokens["web"])
        return [text.count(passage) for passage in targets.passages["english"]]

    assert copies(frozenset(), "all") == [2] * 6
    assert copies(targets.held_out, "others") == [0] * 6


def test_a_recipe_that_cannot_be_built_is_named(home):
    with pytest.raises(DatapipeError, match=r"general-mix: .*no training document fits code, math"):
        compare(building(home), [*paths(home, "english"), "general-mix"], Experiment(SMALL))


def test_a_proposal_favours_the_targets_language_and_builds(home, tmp_path):
    experiment, output = Experiment(SMALL, 2, paths(home, "zh.txt")), tmp_path / "proposed.toml"
    found = propose(building(home), *paths(home, "both"), experiment, 8, output)
    assert found.weights["zh"] > 0.8
    assert list(found.ranking["zh"]) == ["proposed", "as given"]
    with building(home) as builder:
        tokens = candidates.training_tokens(candidates.try_out(builder, "proposed", load_recipe(output)))
    assert tokens["zh"] / sum(tokens.values()) == pytest.approx(found.weights["zh"], abs=0.02)
    with pytest.raises(DatapipeError, match="name a new file"):
        propose(building(home), *paths(home, "both"), experiment, 8, output)


def test_it_is_a_dagster_job(home):
    from datapipe_assets.automation.build import build_definitions

    config = {"recipes": paths(home, "english", "chinese"), "steps": 2, "seeds": 1}
    result = (
        build_definitions(home.home)
        .resolve_job_def("ablate")
        .execute_in_process({"ops": {"rank_mixtures": {"config": config}}})
    )
    (output,) = (event for event in result.all_events if event.is_successful_output)
    assert len(output.step_output_data.metadata["ranking"].records) == 6


@pytest.mark.parametrize("half_type", ["bfloat16", "float16"])
def test_mixed_precision_learns_what_full_precision_does(half_type):
    torch = pytest.importorskip("torch")
    from datapipe_assets.ablation.model import Hardware, new_model

    tokens, size = np.resize(np.arange(1, 40), 8 * 33), SMALL._replace(steps=40)

    def bits(hardware):
        model, types = new_model(np.ones(40), size, hardware, seed=0), set()
        model.layers[0].linear1.register_forward_hook(lambda *call: types.add(call[-1].dtype))
        model.learn([tokens.reshape(8, 33)] * size.steps)
        assert types == {hardware.half_type or torch.float32}
        return model.bits(tokens, tokens > 0) / len(tokens)

    assert bits(Hardware("cpu", getattr(torch, half_type))) == pytest.approx(bits(Hardware("cpu", None)), rel=0.05)
    assert bits(Hardware("cpu", None)) < np.log2(40) / 2


def test_the_bits_of_all_possible_next_tokens_make_up_one_probability():
    pytest.importorskip("torch")
    from datapipe_assets.ablation.model import Hardware, new_model

    model, is_last = new_model(np.arange(20), SMALL, Hardware("cpu", None), seed=0), np.arange(41) == 40
    assert sum(2 ** -model.bits(np.append(np.full(40, 3), last), is_last) for last in range(20)) == pytest.approx(
        1, abs=1e-4
    )


def test_the_largest_size_has_over_15_million_parameters():
    pytest.importorskip("torch")
    from datapipe_assets.ablation.model import Hardware, new_model

    layers = new_model(np.ones(4), SIZES["large"], Hardware("cpu", None), seed=0).layers
    assert (
        15e6 < SIZES["large"].parameters == pytest.approx(sum(each.numel() for each in layers.parameters()), rel=0.01)
    )


def test_windows_follow_the_phases_and_their_shares():
    pools = SimpleNamespace(tokens={name: np.zeros(3200) for name in "abc"})
    windows = draw_windows(pools, [{"a": 0.5, "b": 0.25}, {"c": 0.25}], SMALL, seed=0)
    assert Counter(group for group, _ in windows[:150]) == {"a": 100, "b": 50}
    assert [group for group, _ in windows[150:]] == ["c"] * 50
    assert len(set(windows)) == 200


def test_a_difference_counts_only_beyond_the_seeds_spread():
    assert within_spread({"best": [2.0, 2.1, 2.05], "near": [2.04, 2.15, 2.1], "far": [2.4, 2.5, 2.45]}) == ["near"]
    assert within_spread({"best": [2.0], "far": [3.0]}) == ["far"]


def test_the_regression_finds_a_known_best_mixture_within_the_bounds():
    choices = Choices(np.array([80.0, 10, 5, 5]), np.array([1, 1, 0.1, 1]), np.array([0, 0, 0, 1.0]), 0.3)
    chance = np.random.default_rng(0)
    tried = choices.draw(200, chance)[:32]
    losses = -np.log(tried + 0.01) @ [0.25, 0.35, 0.4, 0] + chance.normal(0, 0.01, 32)
    best, correlation = best_weights(choices, tried, losses)
    assert tried.sum(axis=1) == pytest.approx(1)
    assert (tried.max(axis=0) <= [1, 1, 0.1, 0.3]).all()
    assert best == pytest.approx([0.375, 0.525, 0.1, 0], abs=0.06)
    assert correlation > 0.9
    assert best_weights(choices, tried, chance.normal(size=32))[1] < 0.5


def test_targets_are_text_files_or_tables(tmp_path):
    (tmp_path / "code.py").write_bytes(b"\xef\xbb\xbfx = 1\r\ny = 2\r\n")
    (tmp_path / "qa.jsonl").write_text('{"question": "Why?", "answer": "So."}\n')
    (tmp_path / "long.csv").write_text("Text\n" + "\n".join(f"row {n} " * 100 for n in range(1000)))
    found = read_targets(
        [f"{tmp_path}/{name}" for name in ("code.py", "qa.jsonl#question,answer", "long.csv")]
    ).passages
    assert (found["code.py"], found["qa"]) == (["x = 1\ny = 2\n"], ["Why?\n\nSo."])
    assert sum(map(len, found["long"])) == pytest.approx(TARGET_BYTES, abs=1000)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("qa.jsonl", b'{"question": "Why?"}\n', 'line 1: it has no field "text".*FILE#FIELD'),
        ("empty.txt", b" \n", "holds no text"),
        ("image.png", b"\x89PNG\xff", "neither UTF-8 text nor a table"),
        ("gone.txt", None, "is no file"),
    ],
)
def test_a_bad_target_is_named(tmp_path, name, content, message):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(DatapipeError, match=f"{name}.*{message}"):
        read_targets([str(tmp_path / name)])
