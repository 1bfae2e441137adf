"""Numba keeps a kernel until its own file changes. These locators also notice a change in a file that it imports."""

from pathlib import Path
from typing import Any

from numba.core import caching

from datapipe_assets.source_code import PACKAGE, code_digest


class _FollowsImports:
    _py_file: str

    def get_source_stamp(self) -> Any:
        file = Path(self._py_file)
        if file.is_relative_to(PACKAGE):
            return code_digest(file)
        return super().get_source_stamp()  # type: ignore[misc]


class InChosenFolder(_FollowsImports, caching.UserProvidedCacheLocator):
    pass


class InTree(_FollowsImports, caching.InTreeCacheLocator):
    pass


class InUserFolder(_FollowsImports, caching.UserWideCacheLocator):
    pass
