"""A document's fate in plain words."""

from datapipe_assets.commit.pipeline import Pipeline
from datapipe_assets.fates import KEPT, PENDING
from datapipe_assets.insight.explain import Explanation
from datapipe_assets.insight.signals import WANTED_LANGUAGES, Signal
from datapipe_assets.recipe.rule_table import RULES
from datapipe_assets.report.rendering import number

_BECAUSE = {
    "not_200": "the server did not answer with a page",
    "not_html": "it is not a web page",
    "revisit": "it only refers to an earlier fetch",
    "redirect": "it only leads to another page",
    "empty": "it holds no text",
    "no_text": "the page shows no text",
    "opted_out": "its publisher has opted out of training",
    "url_blocked": "its address is on the recipe's block list",
    "url_not_allowed": "its address is not on the recipe's allow list",
    "taken_down": "it was taken down, and its text is deleted",
    "other_language": "its language, {language}, is not one that the recipe keeps",
    "license_not_allowed": "its licence, {license}, is not one that the recipe allows",
    "exact_duplicate": "another document has the same text",
    "near_duplicate": "another document has nearly the same text",
    "simhash_duplicate": "another document has nearly the same text",
    "semantic_duplicate": "another document says the same",
    "cross_crawl_duplicate": "another crawl has the same text, or nearly",
    "too_short_after_dedup": "too little is left without the passages that other documents have too",
    "below_top_share": "its quality is not in the top share that the recipe keeps",
    "not_in_mixture": "it fits none of the mixture's groups",
    "not_sampled": "the mixture takes only a part of its group",
    "soft_duplicate": "it is one of several copies, and was not drawn",
    "no_tokens": "its text gives no tokens",
}
_SIGNAL_BEHIND = {"low_quality": "quality", "spam": "quality", "high_perplexity": "perplexity", "toxic": "toxicity"}
_SIGNAL_BEHIND |= {"adult": "adult", "sensitive_words": "listed_words"}


def fate_in_a_sentence(found: Explanation, is_held: bool) -> str:
    stage, values = found.stage, found.values
    if found.fate == PENDING:
        why = "its crawl is held" if is_held else "that has not run under the present recipe"
        return f"Not decided yet: it waits for {stage}, and {why}."
    if found.fate == KEPT:
        if not (copies := values.get("copies")):
            return "Kept: it is in the finished corpus, and has not been packed."
        return f"Kept, and packed {'once' if copies == 1 else f'{copies:,} times'} in the {values['split']} split."
    because = _because(found)
    return f"Dropped as {found.fate} at {stage}{f': {because}' if because else ''}."


def _because(found: Explanation) -> str | None:
    values, fate = found.values, found.fate
    if fate in _BECAUSE:
        return _BECAUSE[fate].format(language=values.get("language"), license=values.get("license"))
    if fate.startswith("contaminated_") and "benchmark" in values:
        return f"it quotes the benchmark {values['benchmark']}"
    names = {_SIGNAL_BEHIND.get(fate), *(rule.name for rule in RULES if rule.reason == fate)}
    signals = [signal for step in found.steps for signal in step.signals]
    if fate == values.get("doubt") and (doubts := [each for each in signals if each.doubts and each.name in names]):
        past = _past(doubts[0], doubts[0].advisory_lowest, doubts[0].advisory_highest, "advisory bound")
        return f"{past}, and the quality model did not vouch for it"
    if failed := sorted((each for each in signals if each.fails), key=lambda each: each.name not in names):
        return _past(failed[0], failed[0].lowest, failed[0].highest, "bound")
    return values.get("problem", "").rstrip(".") or None


def _past(signal: Signal, lowest: float | None, highest: float | None, what: str) -> str:
    is_high = highest is not None and signal.value > highest
    side, bound = ("above", highest) if is_high else ("below", lowest)
    value = number(signal.value) if number(signal.value) != number(bound) else f"{signal.value:.7g}"
    return f"“{signal.name}” is {value}, {side} the {what} of {number(bound)}"


def meanings_of_signals(pipeline: Pipeline) -> dict[str, dict[str, str]]:
    """By stage and signal."""
    meanings = {
        stage.name: {name: column.description for name, column in stage.columns.items()}
        for stage in pipeline.document_stages
    }
    meanings["language_tagged"][WANTED_LANGUAGES] = "The scores of all its wanted languages together."
    return meanings
