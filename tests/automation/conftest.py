import dagster as dg
import pytest

from tests.automation.daemon import RECIPE, Daemon


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as instance:
        yield instance


@pytest.fixture
def daemon(pipeline, instance):
    (pipeline.home.folder / "landing").mkdir()
    return Daemon(pipeline.recipe(RECIPE).home, instance)
