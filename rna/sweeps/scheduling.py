"""Deals points out in batches of about equal time, and finds out which ones kill their worker."""

from collections import deque
from collections.abc import Iterator
from queue import Empty, SimpleQueue
from typing import Any

from rna._base.errors import RNAError
from rna.sweeps.job import BATCH_SECONDS, Batch, Failure
from rna.sweeps.shipping import unpacked
from rna.sweeps.workers import Workers

_DIED = Failure("The worker process died at this point, perhaps for lack of memory.")


def batches_from(workers: Workers, points: list[int]) -> Iterator[Batch]:
    """Yield batches as they finish, and an empty one now and then while none does.

    A death takes innocent points with it. So points of a lost batch are tried singly, and a lost
    single one is tried with nothing else running: only if it is lost again has it failed.
    """
    waiting, singly, alone = deque(points), deque[int](), deque[int]()
    running: dict[Any, list[int]] = {}
    finished: SimpleQueue[Any] = SimpleQueue()
    size, on_trial = 1, False

    def submit(queue: deque[int], count: int) -> None:
        batch = [queue.popleft() for _ in range(min(count, len(queue)))]
        future = workers.submit(batch)
        running[future] = batch
        future.add_done_callback(finished.put)

    while waiting or singly or alone or running:
        capacity = workers.capacity()
        while (singly or waiting) and len(running) < capacity:
            submit(singly or waiting, 1 if singly else min(size, len(waiting) // capacity + 1))
        if not running:
            on_trial = True
            submit(alone, 1)
        try:
            future = finished.get(timeout=0.5)
        except Empty:
            yield Batch()
            continue
        sent = running.pop(future)
        try:
            batch = unpacked(future.result())
        except workers.death:
            if on_trial:
                yield Batch({sent[0]: _DIED})
            else:
                (alone if len(sent) == 1 else singly).extend(sent)
            continue
        except Exception as error:
            raise RNAError(
                f"The workers could not run the sweep ({Failure.of(error)}). Check that they are "
                "up, and have rna and whatever the experiment imports."
            ) from error
        done = len(batch.outcomes)
        waiting.extendleft(reversed(sent[done:]))
        size = min(int(done * BATCH_SECONDS / (batch.seconds + 1e-9)), 8 * size, 10_000) or 1
        yield batch
