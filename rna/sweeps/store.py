"""Finished points, in an SQLite file, under the fingerprints of their experiment and arguments."""

import hashlib
import json
import logging
import os
import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from rna._base.errors import FileError, NetworkError
from rna._base.wording import first_few
from rna.io.files import as_path
from rna.sweeps.fingerprint import Fingerprint, file_digest, fingerprint
from rna.sweeps.job import Batch, Failure, Job
from rna.sweeps.releases import release_of
from rna.sweeps.rows import read, written
from rna.sweeps.shipping import packed

_APPLICATION, _VERSION = int.from_bytes(b"rnaS"), 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS results (experiment, point, row, PRIMARY KEY (experiment, point));
CREATE TABLE IF NOT EXISTS files (experiment, path, digest, PRIMARY KEY (experiment, path));
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {_VERSION};
COMMIT;
"""

logger = logging.getLogger("rna")


class Store:
    """One experiment's view of a store, which may hold others too."""

    def __init__(self, path: Any, job: Job) -> None:
        if not isinstance(path, str | os.PathLike):
            raise NetworkError(f'store is a path, such as "results.db", not {path!r:.60}.')
        self.path, self.grid = as_path(path), job.grid
        if self.path.is_dir():
            self.path /= "sweep.db"
        self.code, named = _identified(job.experiment, "the experiment")
        # What a seed gives depends on NumPy.
        self.releases = {name: release_of(name) for name in ("rna", "numpy")} | named
        self.experiment = _joined(self.code, self.releases)
        self.axes = [
            [_joined(*_identified((name, value), f"a value of {name!r}")) for value in values]
            for name, values in zip(job.grid.names, job.grid.values, strict=True)
        ]
        self.files: set[str] = set()
        with self._reporting():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.database = sqlite3.connect(self.path, timeout=60)
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def _prepare(self) -> None:
        asked = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM "
        asked += "pragma_application_id, pragma_user_version"
        application, version, tables = self.database.execute(asked).fetchone()
        if not tables:
            self.database.executescript(_SCHEMA)
        elif application != _APPLICATION:
            raise sqlite3.DatabaseError("it is another program's database")
        elif version > _VERSION:
            raise sqlite3.DatabaseError("a newer release of rna wrote it")

    def recall(self, trusted: bool) -> dict[int, Any]:
        """Return the rows of the points that are finished; those in pickles only if `trusted`."""
        mine, run = (self.experiment,), self.database.execute
        with self._reporting(), self.database:
            digests = dict(run("SELECT path, digest FROM files WHERE experiment = ?", mine))
            if changed := [path for path in digests if file_digest(path) != digests[path]]:
                logger.warning("%s has changed, so the sweep starts afresh.", changed[0])
                # The old rows stay, under a name that nothing asks for.
                retired = os.urandom(32), self.experiment
                for table in ("results", "files"):
                    run(f"UPDATE {table} SET experiment = ? WHERE experiment = ?", retired)
            rows = dict(run("SELECT point, row FROM results WHERE experiment = ?", mine))
            if not (rows or changed):
                self._explain_fresh_start()
        found, pickled = {}, 0
        for point in range(len(self.grid) if rows else 0):
            row = rows.get(key := self._key(point))
            if not isinstance(row, bytes) or row[:8] != _check(key, row[8:]):
                continue
            is_pickle = row.startswith(pickle.PROTO, 8)
            if is_pickle and not trusted:
                pickled += 1
                continue
            with suppress(Exception):  # What can no longer be read is computed again.
                found[point] = dict((pickle.loads if is_pickle else read)(row[8:]))
        if pickled:
            logger.warning(
                "%s holds %d results as pickles, which could run code, so they are computed "
                "again. If the store is your own, reuse them with trust_store=True.",
                *(self.path, pickled),
            )
        return found

    def _explain_fresh_start(self) -> None:
        run = self.database.execute
        latest = "SELECT experiment FROM results WHERE substr(experiment, 1, ?) = ? "
        if found := run(latest + "ORDER BY rowid DESC", (len(self.code), self.code)).fetchone():
            before = json.loads(found[0][len(self.code) :])
            others = map(" ".join, sorted(before.items() - self.releases.items()))
            logger.warning(
                "%s holds results from other releases (%s), so all is computed again. They stay "
                "there, and serve whenever those releases are installed.",
                *(self.path, first_few(others)),
            )
        elif run("SELECT 1 FROM results").fetchone():
            logger.warning("%s holds other experiments only, so all is computed.", self.path)

    def keep(self, batch: Batch) -> None:
        """Record a batch's successes. Failures are tried again next time."""
        rows = []
        for point, outcome in batch.outcomes.items():
            row = outcome if isinstance(outcome, Failure) else written(outcome) or packed(outcome)
            if isinstance(row, Failure):
                batch.outcomes[point] = row
            else:
                key = self._key(point)
                rows.append((self.experiment, key, _check(key, row) + row))
        files = [(self.experiment, path, file_digest(path)) for path in batch.files - self.files]
        self.files |= batch.files
        with self._reporting(), self.database:
            self.database.executemany("INSERT OR IGNORE INTO files VALUES (?, ?, ?)", files)
            self.database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        self.database.close()

    def _key(self, point: int) -> bytes:
        # Sorting lets the axes come in another order.
        values = sorted(map(list.__getitem__, self.axes, self.grid.places(point)))
        return hashlib.sha256(b"".join(values)).digest()

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise FileError(
                f"{self.path}: cannot be used as a store ({error}). Give store= another path."
            ) from None


def _check(key: bytes, row: bytes) -> bytes:
    """SQLite would not notice a damaged row."""
    return hashlib.sha256(key + row).digest()[:8]


def _joined(digest: bytes, releases: dict[str, str]) -> bytes:
    return digest + json.dumps(releases).encode() if releases else digest


def _identified(value: Any, role: str) -> Fingerprint:
    try:
        return fingerprint(value)
    except (TypeError, AttributeError, RuntimeError, pickle.PicklingError) as error:
        raise NetworkError(
            f"The store could not tell whether {role} has changed ({error}). Make that object "
            "inside the experiment, or leave out store=."
        ) from None
