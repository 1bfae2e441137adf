import argparse

from datapipe_assets.cli.options import add_home, add_workers, open_corpus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("crawl", metavar="CRAWL", help="a name that `datapipe status` lists")
    add_workers(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.cli.running import builder_for, finish
    from datapipe_assets.errors import DatapipeError
    from datapipe_assets.runner.tasks import Goal

    corpus = open_corpus(args)
    with builder_for(corpus, args) as builder:
        if args.crawl not in (crawls := corpus.register().names):
            raise DatapipeError(f"No crawl is called {args.crawl}. The home holds: {', '.join(crawls) or 'none'}.")
        builder.launcher.load_models(corpus)
        outcome = builder.build(Goal(crawl=args.crawl))
    finish(corpus, outcome)
