from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def bounded_batches(
    items: Iterable[Item], size_of: Callable[[Item], float], most_items: int, most_size: int
) -> Iterator[list[Item]]:
    """Lists that end as soon as either bound is reached."""
    batch, size = [], 0.0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) >= most_items or size >= most_size:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
