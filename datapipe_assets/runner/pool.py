"""Runs tasks in long-lived processes on this machine."""

import gc
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager, suppress
from functools import lru_cache

import cloudpickle
import psutil

from datapipe_assets.corpus import Corpus
from datapipe_assets.errors import DatapipeError
from datapipe_assets.runner.tasks import Result, Task, execute
from datapipe_assets.threads import SINGLE_THREADED


class Pool:
    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def load_models(self, corpus: Corpus) -> None:
        self._executor.submit(_load_models, cloudpickle.dumps(corpus)).result()

    def run(self, corpus: Corpus, tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        pickled = cloudpickle.dumps(corpus)
        futures = {self._executor.submit(_execute, pickled, task): task for task in tasks}
        return ((futures[future], future.result()) for future in as_completed(futures))


@contextmanager
def worker_pool(workers: int, fork: bool = False) -> Iterator[Pool]:
    """Forking saves each worker its imports, but only before any use of polars or the store, whose threads it loses."""
    before = {child.pid for child in psutil.Process().children()}
    executor: Executor
    if fork:
        gc.freeze()
        executor = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _serve, (os.getpid(),))
        # When one worker dies, the pool sends the others SIGTERM. With our handler they would print a traceback.
        handler = signal.signal(signal.SIGTERM, signal.SIG_DFL)
        started = executor.submit(int)
        signal.signal(signal.SIGTERM, handler)
        started.result()
    else:
        # Unlike the standard library's, these workers do not run the caller's script again, so it needs no guard.
        from joblib.externals import loky

        environment = {name: os.environ.get(name, value) for name, value in SINGLE_THREADED.items()}
        executor = loky.ProcessPoolExecutor(workers, initializer=_serve, initargs=(os.getpid(),), env=environment)
    try:
        yield Pool(executor)
    except BaseException as error:
        for child in psutil.Process().children():  # Work is checkpointed, so nothing is gained by waiting for it.
            with suppress(ProcessLookupError):
                if child.pid not in before and os.getpgid(child.pid) == child.pid:
                    os.killpg(child.pid, signal.SIGKILL)
        if isinstance(error, BrokenExecutor):
            raise DatapipeError("A worker was killed, perhaps for lack of memory. Run again to go on.") from None
        raise
    finally:
        executor.shutdown()


@lru_cache(maxsize=1)
def _corpus(pickled: bytes) -> Corpus:
    return pickle.loads(pickled)


def _load_models(pickled: bytes) -> None:
    _corpus(pickled).load_models()


def _execute(pickled: bytes, task: Task) -> Result:
    return execute(_corpus(pickled), task)


def _serve(parent: int) -> None:
    """Ctrl-C is the parent's to handle, and a worker and its children do not outlive it."""
    os.setpgid(0, 0)

    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=follow, daemon=True).start()
