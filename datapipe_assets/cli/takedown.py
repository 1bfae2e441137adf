import argparse

from datapipe_assets.cli.options import add_home, add_workers, open_home

_MOST_SHOWN = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("targets", nargs="+", metavar="URL_OR_DOMAIN", help="a domain covers its subdomains")
    parser.add_argument("--dry-run", action="store_true", help="only show what would be removed")
    add_workers(parser)
    add_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.automation.history import instance_of
    from datapipe_assets.automation.purge import purge
    from datapipe_assets.automation.runner import exclusive, local_runner
    from datapipe_assets.cli.printing import plain, print_table, say
    from datapipe_assets.cli.running import finish, run_with_progress
    from datapipe_assets.commit.takedowns import save_takedown
    from datapipe_assets.graph.planning import plan_of
    from datapipe_assets.insight.takedown import plan_takedown, versions_holding

    home = open_home(args)
    with local_runner(home, 1 if args.dry_run else args.workers, say) as runner:
        if not args.dry_run:  # Copies are known only from clusters that are up to date.
            run_with_progress(runner, until="cross_crawl_clusters")
        plan = plan_of(home)
        takedown = plan_takedown(plan, args.targets)
        rows = [(each.url, each.id, each.crawl, each.because) for each in takedown.documents]
        print_table(
            f"{len(rows):,} documents {'would be' if args.dry_run else 'are'} removed",
            ["url", "id", "crawl", "as"],
            rows[:_MOST_SHOWN],
        )
        holders = [*versions_holding(plan, takedown), *sorted({each.file for each in takedown.documents})]
        if holders:
            print(
                "These dataset versions and inputs are not changed, and still hold them:",
                *map(plain, holders),
                sep="\n  ",
            )
        if args.dry_run:
            return
        save_takedown(plan.store, takedown)
        print(f"Recorded, and kept out of future crawls: {plan.store.address(takedown.path)}", flush=True)
        outcome = run_with_progress(runner)
    # Once the workers have let go of Dagster's database, so that its log of old pages goes too.
    with exclusive(home, say):
        purge(plan_of(home), instance_of(home))
    finish(home, outcome)
