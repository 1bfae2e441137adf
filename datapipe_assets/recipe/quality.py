import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from datapipe_assets.recipe.by_language import added_to
from datapipe_assets.recipe.kinds import Kind
from datapipe_assets.recipe.section import Section, Share

Weight = Annotated[float, Field(ge=0)]

_CONTENT = {"en": "embedded:content.npz", "zh": "embedded:content.npz", "*": "embedded:content_multilingual.npz"}
_PERPLEXITY = {"en": "embedded:perplexity_en.npz", "zh": "embedded:perplexity_zh.npz"}
_PART_OF_CONTENT_MODEL = re.compile(r"embedded:(quality|educational|spam)_(en|zh)\.\w+")


def _without_embedded(models: dict[str, str]) -> dict[str, str]:
    """Each of these names stands for the content model's own score."""
    return {language: source for language, source in models.items() if not _PART_OF_CONTENT_MODEL.fullmatch(source)}


OwnModels = Annotated[dict[str, str], added_to({}), AfterValidator(_without_embedded)]


class Weights(Section):
    """How much each score counts in the combined `quality`. Only their ratios matter, `spam` apart."""

    substance: Weight = 0.45
    """The probability of being worth reading, as a score that rises from 0, at 0.3, to 1, at 0.75. A table that sets
    three or all of the next four spells out the whole mean, and there this is 0 unless it is set too."""
    classifier: Weight = 0.05
    """The probability of being reference text."""
    perplexity: Weight = 0.02
    """Perplexity, as a score that falls on a log scale from 1, at a twentieth of `max_perplexity`, to 0. Without
    that key, it reaches 0 at 20,000, or at 5,000 in Chinese."""
    educational: Weight = 0.2
    """Educational value, as the square root of its share of 5."""
    rules: Weight = 0.28
    """The rule signals: length, full lines, letters and repetition."""
    spam: Share = 0.5
    """The weighted mean is multiplied by 1 less this times the square of the probability of spam."""

    @model_validator(mode="before")
    @classmethod
    def _as_spelled_out(cls, given: Any) -> Any:
        if isinstance(given, dict) and len(given.keys() & {"classifier", "perplexity", "educational", "rules"}) >= 3:
            return {"substance": 0, **given}
        return given


class Scorer(Section):
    """A Hugging Face sequence classifier or reward model. It needs the `scorers` extra, and uses a GPU if it can."""

    name: Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
    """Its score is stored in the column `score_NAME`."""
    model: str
    """`hf://OWNER/REPO`, or a folder."""
    label: str = ""
    """The label whose probability is the score. A model with one output needs none."""
    output_range: tuple[float, float] | None = None
    """For a regression model, the outputs that stand for 0 and 1, such as `[0, 5]`. Others go through a sigmoid."""
    higher_is_better: bool = True
    """False counts 1 less the score, as for a model of toxicity."""
    weight: Weight = 1
    """Its weight beside those of `[quality.weights]`. 0 only stores the score."""
    languages: tuple[str, ...] = ("en", "zh")
    """The languages that it scores."""
    max_tokens: PositiveInt = 512
    """How much of a document's beginning it reads."""
    batch_size: PositiveInt = 16
    """How many documents it reads at once."""

    @property
    def column(self) -> str:
        return f"score_{self.name}"

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.output_range and self.output_range[0] >= self.output_range[1]:
            raise ValueError("output_range must rise; to turn a score round, set higher_is_better = false")
        return self


class Quality(Section):
    """Scores each document in several ways, and keeps it or not by their combination."""

    enabled: bool = True
    """False scores nothing and drops nothing by a score. Topics and formats are still given."""
    threshold: Share = 0.5
    """Documents whose combined score is below this are dropped as `low_quality` or `spam`."""
    top_share: Annotated[float, Field(gt=0, le=1)] | None = None
    """If set, it replaces `threshold`: this share of each language of each crawl is kept, the best first."""
    vouch_threshold: Share = 0.4
    """A document that fails an advisory rule is dropped for that rule's reason, unless its `substance` reaches this."""
    max_adult: Share = 0.5
    """Documents that are more likely than this to be pornography are dropped as `adult`. 1 keeps them."""
    min_classifier: Annotated[dict[str, Share], added_to({})] = {}
    """By language, a threshold on `classifier` alone, such as DCLM's. Below it, the fate is `low_quality`."""
    max_perplexity: Annotated[dict[str, PositiveFloat], added_to({})] = {}
    """By language, and `"*"` for others. Above it, documents are dropped as `high_perplexity`. It suits one model."""
    kinds: tuple[Kind, ...] = ("web", "synthetic")
    """The kinds of source to filter. Others are scored and all kept."""
    weights: Weights = Weights()
    content_models: Annotated[dict[str, str], added_to(_CONTENT)] = _CONTENT
    """By language, and `"*"` for others: the model behind every score but `perplexity` and `rules`."""
    classifier_models: OwnModels = {}
    """fastText classifiers by language, which read the whole text. Here and below, a language that you leave out
    keeps its embedded model."""
    positive_label: str = "hq"
    """The label of good text in your own classifiers, with or without `__label__`."""
    perplexity_models: Annotated[dict[str, str], added_to(_PERPLEXITY)] = _PERPLEXITY
    """By language: an `.npz` file from `datapipe train perplexity`, or a KenLM or ARPA file."""
    sentencepiece_models: OwnModels = {}
    """By language: the `.sp.model` of a KenLM model over pieces, such as CCNet's."""
    educational_models: OwnModels = {}
    """By language, from `datapipe train educational`."""
    spam_models: OwnModels = {}
    """By language, from `datapipe train spam`."""
    topic_models: OwnModels = {}
    """By language: a fastText model whose labels are topics, such as one from `datapipe train topic`."""
    format_models: OwnModels = {}
    """By language: a fastText model whose labels are formats, such as one from `datapipe train format`."""
    scorers: tuple[Scorer, ...] = ()
    """One `[[quality.scorers]]` table for each further model."""

    @property
    def scoring(self) -> "Quality":
        """With the defaults for the keys that bear only on the decision, so that a change to one scores nothing."""
        bounds = ("threshold", "top_share", "vouch_threshold", "max_adult", "min_classifier", "max_perplexity")
        decision = (*bounds, "kinds", "weights")
        scorers = tuple(scorer.model_copy(update={"weight": 1, "higher_is_better": True}) for scorer in self.scorers)
        return self.model_copy(
            update={key: Quality.model_fields[key].default for key in decision} | {"scorers": scorers}
        )

    @property
    def scorer_models(self) -> list[str]:
        return [scorer.model for scorer in self.scorers if self.enabled]

    @model_validator(mode="after")
    def _check_scores(self) -> Self:
        if len({scorer.name for scorer in self.scorers}) < len(self.scorers):
            raise ValueError("two scorers have the same name")
        if not any([*self.weights.model_dump(exclude={"spam"}).values(), *(s.weight for s in self.scorers)]):
            raise ValueError("some weight other than spam must be above 0")
        return self


class QualityRecipe(Section):
    quality: Quality = Quality()


class QualityGates(Section):
    min_quality_retention: Share = 0.1
    """The least share of a crawl's documents, overall and in each language, that the quality scores must keep."""
