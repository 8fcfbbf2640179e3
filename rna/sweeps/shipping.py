"""Jobs and their results as bytes, lambdas and a notebook's classes included."""

import pickle
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cache
from typing import Any

from rna._base.errors import NetworkError
from rna._base.extras import require
from rna.sweeps.job import Batch, Failure, Job, is_plain
from rna.sweeps.sources import is_own_module


@cache
def _cloudpickle() -> Any:
    return require("cloudpickle", "sweeps")


def shipped(job: Job) -> bytes:
    """Return the job with the user's code inside, since a worker may lack it or have another."""
    pickler = _cloudpickle()
    function = getattr(job.experiment, "func", job.experiment)
    home = str(getattr(function, "__module__", "")).partition(".")[0]
    registered = pickler.list_registry_pickle_by_value()
    with suppress(Exception), ExitStack() as stack:
        for name, module in list(sys.modules.items()):
            # Other packages are likely to be libraries that were installed for editing.
            is_near = name.partition(".")[0] == home or "." not in name
            if is_near and name not in registered and is_own_module(name):
                is_library = name != home and "." not in name and hasattr(module, "__path__")
                if not is_library and getattr(module, "__name__", None) == name:
                    pickler.register_pickle_by_value(module)
                    stack.callback(pickler.unregister_pickle_by_value, module)
        return bytes(pickler.dumps(job))
    try:  # A module that holds something unsendable can still be imported by name.
        return bytes(pickler.dumps(job))
    except Exception as error:
        raise NetworkError(
            f"The experiment or its grid cannot be sent to workers ({error}). Make that object "
            "inside the experiment, or stay in this process with workers=1."
        ) from None


def packed(row: Any) -> bytes | Failure:
    try:
        return bytes(_cloudpickle().dumps(row))
    except Exception as error:
        return Failure.of(error, "The result cannot be sent or stored. ")


def run_and_pack(job: Job, points: Sequence[int]) -> Batch:
    """Run on a worker. A row that may fail to travel is packed apart, to spoil no other."""
    batch = job.run(points)
    for point, row in batch.outcomes.items():
        if not (is_plain(row) or isinstance(row, Failure)):
            batch.outcomes[point] = packed(row)
    return batch


def unpacked(batch: Batch) -> Batch:
    """Undo `run_and_pack`."""
    for point, row in batch.outcomes.items():
        if isinstance(row, bytes):
            try:
                batch.outcomes[point] = pickle.loads(row)
            except Exception as error:
                batch.outcomes[point] = Failure.of(error, "The result cannot be received. ")
    return batch
