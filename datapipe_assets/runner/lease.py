"""Keeps two commands from working on one home at once, and two homes or machines from working on one store."""

import os
import random
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Literal

import psutil
from filelock import FileLock, Timeout
from pydantic import BaseModel

from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.manifest import load_record, save_record
from datapipe_assets.corpus import Corpus
from datapipe_assets.resources.errors import ResourceError

LEASE_SECONDS = 120
"""A holder that has not been heard of for this long is taken for dead."""


class Holder(BaseModel, frozen=True):
    format: Literal[2] = 2
    host: str
    home: str
    process: int | None
    """None for Dagster's daemon."""
    until: float

    def __str__(self) -> str:
        return f"{'A command' if self.process else 'The Dagster daemon'} of {self.home} on {self.host}"


class Lease:
    """Each contender writes its own claim and then looks for others, so of two at least one sees the other."""

    def __init__(self, corpus: Corpus, process: int | None) -> None:
        self._store = corpus.store
        self._own = Holder(host=socket.gethostname(), home=str(corpus.home.folder), process=process, until=0)
        self._path = f"leases/{digest(self._own)}.json"

    def acquire(self) -> Holder | None:
        """Takes or renews the lease, or else returns who has it."""
        self.renew()
        if other := self.other_holder():
            self.release()
        return other

    def renew(self) -> None:
        save_record(self._store, self._path, self._own.model_copy(update={"until": time.time() + LEASE_SECONDS}))

    def release(self) -> None:
        self._store.delete(self._path)

    def other_holder(self) -> Holder | None:
        """Within one home on one machine, the lock file decides instead."""
        for path in self._store.list("leases"):
            if path != self._path and (holder := load_record(self._store, path, Holder)):
                is_here = holder.host == self._own.host
                if holder.until < time.time() or (is_here and holder.process and not psutil.pid_exists(holder.process)):
                    self._store.delete(path)
                elif not (is_here and holder.home == self._own.home):
                    return holder
        return None


@contextmanager
def exclusive(corpus: Corpus, say: Callable[[str], None]) -> Iterator[None]:
    lock, lease, done = FileLock(corpus.home.lock_file), Lease(corpus, os.getpid()), threading.Event()
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Another command is working on {corpus.home.folder}. Waiting for it to end.")
        lock.acquire()

    def keep_renewing() -> None:
        while not done.wait(LEASE_SECONDS / 6):
            with suppress(ResourceError):
                lease.renew()

    try:
        if holder := lease.acquire():
            say(f"{holder} is working on the store {corpus.store.url}. Waiting for it to end.")
            while lease.other_holder() or lease.acquire():
                time.sleep(random.uniform(0.5, 1.5))
        threading.Thread(target=keep_renewing, daemon=True).start()
        yield
    finally:
        done.set()
        with suppress(ResourceError):
            lease.release()
        lock.release()
