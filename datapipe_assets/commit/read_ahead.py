"""For a process that reads many objects, and would otherwise wait for the store at each."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

AHEAD = 3


def read_ahead(read: Callable[[Item], Result], items: Iterable[Item], ahead: int = AHEAD) -> Iterator[Result]:
    """`map`, with the next few results under way in threads."""
    with ThreadPoolExecutor(ahead) as threads:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(threads.submit(read, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
