"""The three places where points can run."""

import logging
import math
import os
import pickle
import shutil
import threading
import time
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from rna._base.errors import NetworkError
from rna._base.extras import require
from rna.engine.threads import thread_count
from rna.sweeps.job import Batch, Job
from rna.sweeps.shipping import run_and_pack, shipped

PATIENCE_SECONDS = 20
_THREAD_SETTINGS = "RNA_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"

logger = logging.getLogger("rna")


class Workers(Protocol):
    # What a future raises if its worker died.
    death: type[BaseException] | tuple[()]

    def capacity(self) -> int:
        """Return how many batches to have under way."""

    def submit(self, points: Sequence[int]) -> Future[Batch]:
        """Start on some points."""

    def close(self) -> None:
        """Stop whatever is still running."""


class ThisProcess:
    death: type[BaseException] | tuple[()] = ()

    def __init__(self, job: Job) -> None:
        self.job = job

    def capacity(self) -> int:
        return 1

    def submit(self, points: Sequence[int]) -> Future[Batch]:
        future: Future[Batch] = Future()
        future.set_result(self.job.run(points))
        return future

    def close(self) -> None:
        pass


class LocalCores:
    """Fresh processes for each sweep, so that none holds an old version of the user's modules."""

    death: type[BaseException] | tuple[()] = BrokenExecutor

    def __init__(self, job: Job, count: int | None, points: int) -> None:
        self.count, payload = min(count or thread_count(), points), shipped(job)
        # Sent through a pipe, a large job would make each worker wait for the one before to start.
        self.folder = TemporaryDirectory(prefix="rna-sweep-")
        self.path = Path(self.folder.name, "job")
        self.path.write_bytes(payload)
        self.pool = self._start()

    def _start(self) -> Any:
        threads = str(max(thread_count() // self.count, 1))
        return require("joblib.externals.loky", "sweeps").ProcessPoolExecutor(
            self.count,
            initializer=_leave_with_parent,
            initargs=(os.getpid(), self.folder.name),
            env=dict.fromkeys(_THREAD_SETTINGS, threads) | {"RNA_PROGRESS": "0"},
        )

    def capacity(self) -> int:
        return 2 * self.count

    def submit(self, points: Sequence[int]) -> Any:
        with suppress(BrokenExecutor):
            return self.pool.submit(_run_in_worker, self.path, points)
        self.pool.shutdown(kill_workers=True)
        self.pool = self._start()
        return self.pool.submit(_run_in_worker, self.path, points)

    def close(self) -> None:
        self.pool.shutdown(kill_workers=True)
        self.folder.cleanup()


def _leave_with_parent(parent: int, folder: str) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)

    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


@cache
def _job_at(path: Path) -> Any:
    return pickle.loads(path.read_bytes())


def _run_in_worker(path: Path, points: Sequence[int]) -> Batch:
    return run_and_pack(_job_at(path), points)


class Cluster:
    def __init__(self, job: Job, client: Any) -> None:
        distributed = require("distributed", "dask")
        if not isinstance(client, distributed.Client) or client.status != "running":
            raise NetworkError(
                f"client must be a running dask.distributed.Client, not {client!r:.80}. Leave it "
                "out to use this machine's cores."
            )
        self.client, self.death = client, distributed.KilledWorker
        # Unlike scattered data, a task's result is made again if its worker dies.
        self.job = client.submit(pickle.loads, shipped(job), pure=False)
        self.threads, self.counted, self.last_staffed = 0, -math.inf, time.monotonic()

    def capacity(self) -> int:
        if (now := time.monotonic()) > self.counted + 1:  # Workers come and go.
            self.threads, self.counted = sum(self.client.nthreads().values()), now
            if self.threads:
                self.last_staffed = now
            elif now > self.last_staffed + PATIENCE_SECONDS:
                logger.warning("The cluster has no workers, and the sweep waits until it has.")
                self.last_staffed = math.inf
        return 2 * max(self.threads, 2)

    def submit(self, points: Sequence[int]) -> Future[Batch]:
        fetched: Future[Batch] = Future()

        # This runs in another thread: a result that dies with its worker may be long in coming.
        def fetch(remote: Any) -> None:
            try:
                fetched.set_result(remote.result())
            except BaseException as error:
                fetched.set_exception(error)

        self.client.submit(run_and_pack, self.job, points, pure=False).add_done_callback(fetch)
        return fetched

    def close(self) -> None:
        if self.client.status == "running":
            self.job.cancel()  # Every batch depends on it, and goes with it.
