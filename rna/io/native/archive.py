"""The container: a ZIP file with a description in JSON, and a member for each large array."""

import json
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, BinaryIO

import numpy as np

import rna
from rna._base.arrays import Array
from rna._base.errors import FileError
from rna._base.limits import MAX_TEXT_BYTES
from rna.io.files import file_error, reading

VERSION = 1
_DESCRIPTION = "network.json"
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, KeyError

# Arrays are checked and widened in pieces that stay in the processor's cache.
_PIECE_BYTES = 2**18

Read = Callable[[str, np.dtype[Any], Array], None]


def write_archive(
    file: BinaryIO, description: dict[str, Any], members: Mapping[str, Array]
) -> None:
    """Write the same bytes for the same network: members carry no date."""
    heading = {"format": "rna", "version": VERSION, "release": rna.__version__}
    text = json.dumps(heading | description, separators=(",", ":"), allow_nan=False)
    if len(text) > MAX_TEXT_BYTES:
        raise FileError(
            f"This network's names, formulas and long numbers take {len(text):,} bytes, and the "
            f"limit is {MAX_TEXT_BYTES:,}. Number its nodes, or save it in parts."
        )
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DESCRIPTION), text, zipfile.ZIP_DEFLATED, 4)
        for name, array in members.items():
            archive.writestr(zipfile.ZipInfo(name), array.data.cast("B"))


@contextmanager
def opened(path: Path) -> Iterator[tuple[dict[str, Any], Read]]:
    """Give the description, and read(member, its type, the array to fill)."""
    with reading(path) as file:
        is_zip = b"PK".startswith(file.read(2))
        try:
            archive = zipfile.ZipFile(file)
            if (size := archive.getinfo(_DESCRIPTION).file_size) > MAX_TEXT_BYTES:
                raise ValueError(f"its description is past the limit of {MAX_TEXT_BYTES:,} bytes")
            with _member(archive, _DESCRIPTION, size) as member:
                description = json.loads(member.read(size))
        except json.JSONDecodeError as error:
            cause = f"{error.msg}, at column {error.colno}. Restore the file from a copy."
            raise file_error(f"{path}: {_DESCRIPTION}", error.lineno, cause) from None
        except _DAMAGE as error:
            if not is_zip:
                cause = 'this is not a .rna file. Say what it is, as in format="csv".'
            else:
                cause = f"it is truncated or corrupt ({error!s:.200}). Restore it from a copy."
            raise file_error(path, None, cause) from None
        _require_version(path, description)
        yield description, partial(_fill, archive)


def _fill(archive: zipfile.ZipFile, name: str, stored: np.dtype[Any], out: Array) -> None:
    stored, length = stored.newbyteorder("<"), _PIECE_BYTES // stored.itemsize
    with _member(archive, name, len(out) * stored.itemsize) as member:
        for start in range(0, len(out), length):
            piece = out[start : start + length]
            piece[:] = np.frombuffer(member.read(_PIECE_BYTES), stored, len(piece))


def _member(archive: zipfile.ZipFile, name: str, size: int) -> IO[bytes]:
    """Open a member. Reading it to its end checks its CRC."""
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is compressed in an unknown way")
    if entry.file_size != size:
        raise ValueError(f"{name} has {entry.file_size:,} bytes where {size:,} belong")
    return archive.open(entry)


def _require_version(path: Path, description: Any) -> None:
    is_ours = isinstance(description, dict) and description.get("format") == "rna"
    if not is_ours or type(version := description.get("version")) is not int or version < 1:
        raise file_error(path, None, "this is not a .rna file, though it is a ZIP file.")
    if version > VERSION:
        raise FileError(
            f"{path}: it is in format {version}, from the newer release "
            f"{description.get('release')!s:.20}, and this one reads up to format {VERSION}. "
            "Upgrade rna."
        )
