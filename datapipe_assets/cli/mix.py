import argparse
import json

from datapipe_assets.cli.options import add_home, add_recipe, add_workers, given_recipe, open_home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="write one JSON object")
    add_recipe(parser)
    add_workers(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.assets.cross_crawl_deduplicated import cross_crawl_deduplicated
    from datapipe_assets.assets.mixture import mixture_quotas
    from datapipe_assets.assets.tokenized import tokenized, tokens_checked
    from datapipe_assets.cli.printing import print_table, say
    from datapipe_assets.cli.running import builder_for
    from datapipe_assets.corpus import Corpus
    from datapipe_assets.runner.tasks import Goal

    corpus = trial = Corpus(open_home(args))
    if given := given_recipe(args):
        trial = corpus.under(corpus.recipe.model_copy(update={"mixture": given.mixture, "dataset": given.dataset}))
        if unlike := [name for name, table in given if table != getattr(trial.recipe, name)]:
            say(f"Planned on the corpus as it is. A run of {args.recipe} would also change: {', '.join(unlike)}.")
    with builder_for(corpus, args, quiet=True) as builder:
        corpus.plan().require(cross_crawl_deduplicated)
        builder.build(Goal(tokens_checked.name))  # After `run --no-pack` the tokens are not counted yet.
        outcome = builder.try_out(trial, Goal(mixture_quotas.name))
    plan = trial.plan()
    if not plan.manifests(mixture_quotas):
        outcome.raise_problems()
    compression = [
        {"source": crawl, "language": language, "tokens": tokens, "bytes_per_token": round(size / tokens, 3)}
        for crawl in plan.members
        for language, (size, tokens) in plan.summary(tokenized, crawl).bytes_per_token().items()
    ]
    tables = {"plan": plan.summary(mixture_quotas).rows(), "bytes_per_token": compression}
    if args.json:
        print(json.dumps(tables, indent=2, ensure_ascii=False))
        return
    for title, rows in zip(["Training tokens", "Tokenizer"], tables.values(), strict=True):
        headers = [key.replace("_", " ") for key in next(iter(rows), {})]
        print_table(title, headers, [list(row.values()) for row in rows])
