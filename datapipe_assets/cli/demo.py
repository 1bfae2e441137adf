import argparse
import shlex
import sys
from pathlib import Path

from datapipe_assets.cli.options import add_new_home, add_workers, open_home


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_workers(parser)
    add_new_home(parser)


def run(args: argparse.Namespace) -> None:
    from datapipe_assets.automation.intake import register_demo
    from datapipe_assets.automation.runner import local_runner
    from datapipe_assets.cli.printing import say
    from datapipe_assets.cli.running import finish, run_with_progress
    from datapipe_assets.graph.planning import plan_of

    home = open_home(args)
    with local_runner(home, args.workers, say) as runner:
        register_demo(plan_of(home), home.folder / "demo")
        outcome = run_with_progress(runner)
    finish(home, outcome)
    program = sys.argv[0] if Path(sys.argv[0]).name == "datapipe" else "datapipe"
    print(f"To open the Dagster UI: {shlex.join([program, 'ui', '--home', str(home.folder)])}")
