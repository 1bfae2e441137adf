"""Published kinds of model: fastText classifiers, and KenLM over words or over pieces."""

import math
from collections import Counter

import fasttext
import polars as pl
import pytest
import sentencepiece

from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.scoring import Scoring
from datapipe_assets.recipe.recipe import Recipe
from datapipe_assets.resources.errors import ResourceError
from datapipe_assets.resources.fasttext_model import train_fasttext
from datapipe_assets.resources.quality import PerplexityModel
from datapipe_assets.stages.quality.kenlm import word_perplexity
from tests.samples import ENGLISH
from tests.stages.quality.texts import WANTED


def score(texts, **quality):
    return Scoring(Recipe(quality=quality)).score(pl.Series(texts))


def write_arpa(path, logs):
    """A model of single tokens. KenLM wants one pair too."""
    singles = "".join(f"{log}\t{token}\t0\n" for token, log in {"<unk>": -4, "<s>": 0, "</s>": -1, **logs}.items())
    head = f"\\data\\\nngram 1={len(logs) + 3}\nngram 2=1\n\n\\1-grams:\n"
    path.write_text(f"{head}{singles}\n\\2-grams:\n-1\t<s> </s>\n\n\\end\\\n", encoding="utf-8")
    return str(path)


@pytest.fixture(scope="module")
def over_pieces(tmp_path_factory):
    folder, lines = tmp_path_factory.mktemp("pieces"), "\n".join([*ENGLISH, "0 00"]).lower().split("\n")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_prefix=folder / "en.sp", vocab_size=400, minloglevel=2
    )
    tokenizer = sentencepiece.SentencePieceProcessor(model_file=str(folder / "en.sp.model"))
    counts = Counter(piece for line in lines for piece in tokenizer.encode(line, out_type=str))
    logs = {piece: math.log10(count / counts.total()) for piece, count in counts.items()}
    arpa = write_arpa(folder / "en.arpa", logs)
    return {"perplexity_models": {"en": arpa}, "sentencepiece_models": {"en": str(folder / "en.sp.model")}}


def test_an_arpa_file_scores_words_and_han_characters(tmp_path):
    model = PerplexityModel().load(write_arpa(tmp_path / "tiny.arpa", {"cat": -1, "猫": -1}))
    found = word_perplexity(pl.Series(["Cat, cat!\n\ncat猫猫", "dog", ""]), model)
    assert found.tolist() == pytest.approx([10, 10**2.5, 10**5])


def test_a_model_may_be_named_for_another_code_of_its_language(tmp_path):
    arpa = write_arpa(tmp_path / "tiny.arpa", {"el": -1})
    assert score([WANTED["Spanish news"]], perplexity_models={"spa_Latn": arpa})["perplexity"].item() > 1000


def test_a_model_over_pieces_gets_them_as_ccnet_normalises(over_pieces):
    texts = ["The Café opened in 1984… and it’s “still” there.", "The zqx of the jjkv is in the wxzq, as they said."]
    pieces = sentencepiece.SentencePieceProcessor(model_file=over_pieces["sentencepiece_models"]["en"]).encode(
        'the cafe opened in 0000... and it\'s "still" there.', out_type=str
    )
    log = PerplexityModel().load(over_pieces["perplexity_models"]["en"]).score(" ".join(pieces))
    plain, odd = score(texts, **over_pieces)["perplexity"]
    assert plain == pytest.approx(10 ** (-log / (len(pieces) + 1)), rel=1e-4)
    assert odd != pytest.approx(plain, rel=0.01)


@pytest.mark.parametrize(
    ("key", "message"),
    [("perplexity_models", "counts SentencePiece pieces"), ("sentencepiece_models", "needs a KenLM model")],
)
def test_either_half_alone_is_refused(over_pieces, key, message):
    with pytest.raises(DatapipeError, match=message):
        score(ENGLISH[:1], **{key: over_pieces[key]})


def test_a_classifier_reads_the_whole_text_as_dclm_has_it_read(tmp_path):
    path = tmp_path / "dclm.bin"
    train_fasttext(pl.Series(ENGLISH), pl.Series(["hq", "cc"] * 8), path, dim=4, wordNgrams=2, bucket=999, epoch=300)
    text = "\n".join([*(each.strip() for each in ENGLISH[:5]), "It is written 潮汐.", "```\nx = the(1)\n```"])
    (labels,), (probabilities,) = fasttext.load_model(str(path)).predict([" ".join(text.splitlines())], k=2)
    found = score([text], classifier_models={"en": str(path)})["classifier"].item()
    assert found == pytest.approx(probabilities[labels.index("__label__hq")], abs=1e-6)
    with pytest.raises(ResourceError, match=r"dclm\.bin has no label 'good'"):
        score([text], classifier_models={"en": str(path)}, positive_label="good")
