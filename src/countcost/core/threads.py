"""Spread array work over a few threads. NumPy releases the interpreter lock while it works."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Rows per block: the temporaries of one block stay in the processor's cache. With smaller blocks,
# threads wait longer for the interpreter lock.
BLOCK = 1 << 17
# Below this many rows, starting threads costs more than it saves.
THREADED = 1 << 18
# Beyond a few threads, memory is the limit.
WORKERS = min(os.cpu_count() or 1, 4)


def each(work: Callable[[Item], Result], items: Sequence[Item], rows: int) -> list[Result]:
    """`work` applied to every item, on threads if the job covers many `rows`."""
    return [work(item) for item in items] if rows < THREADED else spread(work, items)


def spread(
    work: Callable[[Item], Result], items: Sequence[Item], workers: int | None = None
) -> list[Result]:
    """`work` applied to every item, on threads. The results keep the items' order."""
    if len(items) == 1:
        return [work(items[0])]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(workers or WORKERS) as pool:
        return list(pool.map(work, items))


def ahead(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`work` applied to items as they come, on threads, with only a few of them held at once.

    The first is finished before any other is begun.
    """
    from concurrent.futures import Future, ThreadPoolExecutor

    items = iter(items)
    yield from map(work, islice(items, 1))
    with ThreadPoolExecutor(WORKERS) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > WORKERS:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def blocks(rows: int, size: int | None = None, first: int = 0) -> list[slice]:
    """Consecutive slices that cover `rows` rows, from the `first` on."""
    size = size or BLOCK
    return [slice(start, min(start + size, rows)) for start in range(first, rows, size)]


def each_block(work: Callable[[slice], Result], rows: int) -> list[Result]:
    """`work` applied to every block of `rows` rows."""
    return each(work, blocks(rows), rows)
