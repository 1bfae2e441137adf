"""datapipe as a library. Each name is imported when it is first used, so that the loader needs only numpy."""

import os
import sys
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from datapipe_assets.automation.build import build_definitions
    from datapipe_assets.errors import DatapipeError
    from datapipe_assets.library import deduplicate, documents, extract, minhashes, redact, run, score
    from datapipe_assets.steps.step import step

__all__ = [
    "DatapipeError",
    "build_definitions",
    "deduplicate",
    "documents",
    "extract",
    "minhashes",
    "redact",
    "run",
    "score",
    "step",
]
_MODULES = {"DatapipeError": "errors", "build_definitions": "automation.build", "step": "steps.step"}

_LOCATORS = [f"{__name__}.kernel_cache.{name}" for name in ("InChosenFolder", "InTree", "InUserFolder")]
os.environ.setdefault("NUMBA_CACHE_LOCATOR_CLASSES", ",".join([*_LOCATORS, "IPythonCacheLocator", "ZipCacheLocator"]))
if "numba" in sys.modules:
    sys.modules["numba"].config.reload_config()


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES.get(name, 'library')}"), name)
