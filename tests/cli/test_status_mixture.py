import re

from datapipe_assets.cli.status import print_status
from tests.datasets import build, fill


def test_a_run_says_how_often_each_group_is_used(pipeline, capsys):
    groups = '[{name = "twice", kinds = ["wiki"], epochs = 2}, {name = "half", epochs = 0.5}]'
    build(fill(pipeline), f"mixture.groups = {groups}")
    print_status(pipeline.plan, with_problems=False)
    printed = re.findall(r"(twice|half) +[\d,]+ +[\d,]+ +([\d.]+)", capsys.readouterr().out)
    assert printed == [("twice", "2"), ("half", "0.5")]
