from contextlib import ExitStack

import pytest

from tests.services.ui import Ui


@pytest.fixture
def start_ui(datapipe):
    with ExitStack() as stack:

        def start(home, **environment):
            ui = Ui(datapipe, home, environment)
            stack.callback(ui.stop)
            return ui.start()

        yield start
