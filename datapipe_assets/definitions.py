"""What Dagster loads: the assets, jobs and automation of the home that DATAPIPE_HOME names."""

from datapipe_assets.automation.build import build_definitions
from datapipe_assets.home import home_folder

defs = build_definitions(home_folder())
