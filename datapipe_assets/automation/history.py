"""The home's Dagster instance, as the local runner uses it."""

import sqlite3
import tempfile
from functools import cache
from multiprocessing.util import Finalize
from pathlib import Path
from typing import Any

import dagster as dg
import sqlalchemy

from datapipe_assets.home import Home

_MOST_IDLE = 8
_idle: list["_Reusable"] = []


@cache
def instance_of(home: Home) -> dg.DagsterInstance:
    if not (history := home.dagster_folder / "history").exists():
        # Made aside, so that a crash or a full disk leaves no half of a database.
        with tempfile.TemporaryDirectory(dir=home.dagster_folder) as aside:
            dg.DagsterInstance.from_config(aside).dispose()
            Path(aside, history.name).rename(history)
    return dg.DagsterInstance.from_config(str(home.dagster_folder))


def reuse_sqlite_connections() -> None:
    """Dagster connects anew for each event, which costs more than most stages. Call this after any fork."""
    sqlalchemy.event.listen(sqlalchemy.Engine, "do_connect", _connect)
    Finalize(None, _close_idle, exitpriority=0)  # Unlike `atexit`, this runs in a pool's workers.


class _Reusable(sqlite3.Connection):
    path = ""

    def close(self) -> None:
        self.rollback()
        _idle.append(self)
        _close_idle(keep=_MOST_IDLE)


def _close_idle(keep: int = 0) -> None:
    while len(_idle) > keep:
        sqlite3.Connection.close(_idle.pop(0))


def _connect(dialect: Any, _record: object, arguments: list[str], options: dict[str, Any]) -> _Reusable | None:
    if dialect.name != "sqlite" or options.get("uri"):
        return None
    for connection in (each for each in _idle if each.path == arguments[0]):
        _idle.remove(connection)
        return connection
    connection = _Reusable(arguments[0], timeout=30, check_same_thread=False)
    connection.path = arguments[0]
    # A power cut may then lose the last events, but not damage the database. The manifests are what counts.
    connection.execute("PRAGMA synchronous = NORMAL")
    return connection
