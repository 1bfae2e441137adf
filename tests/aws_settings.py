"""Keeps a test away from the AWS settings of the machine that it runs on."""

import os
from contextlib import contextmanager
from unittest.mock import patch


@contextmanager
def without_aws_settings(folder):
    """Gives the environment, restored afterwards. Profiles are read from `config` and `credentials` in the folder."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "DATAPIPE_"))}
    files = {"AWS_CONFIG_FILE": str(folder / "config"), "AWS_SHARED_CREDENTIALS_FILE": str(folder / "credentials")}
    with patch.dict(os.environ, kept | files | {"AWS_EC2_METADATA_DISABLED": "true"}, clear=True):
        yield os.environ
