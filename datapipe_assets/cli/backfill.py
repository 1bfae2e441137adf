import argparse

from datapipe_assets.cli.options import add_home, add_workers, open_home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("crawl", metavar="CRAWL", help="a name that `datapipe status` lists")
    add_workers(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.automation.runner import local_runner
    from datapipe_assets.cli.printing import say
    from datapipe_assets.cli.running import finish, run_with_progress
    from datapipe_assets.errors import DatapipeError
    from datapipe_assets.graph.planning import plan_of

    home = open_home(args)
    with local_runner(home, args.workers, say) as runner:
        if args.crawl not in (crawls := plan_of(home).crawls):
            raise DatapipeError(f"No crawl is called {args.crawl}. The home holds: {', '.join(crawls) or 'none'}.")
        outcome = run_with_progress(runner, args.crawl)
    finish(home, outcome)
