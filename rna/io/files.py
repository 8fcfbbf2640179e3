"""Reading a file within a size limit, and replacing one atomically."""

import logging
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rna._base.errors import FileError
from rna._base.limits import MAX_TEXT_BYTES
from rna._base.wording import clipped

logger = logging.getLogger("rna")


def file_error(origin: object, line: int | None, cause: str) -> FileError:
    """Return the error "origin, line n: cause"."""
    return FileError(f"{origin}: {cause}" if line is None else f"{origin}, line {line}: {cause}")


def quoted(value: object) -> str:
    """Return a value as a message shows it: quoted, and cut if long."""
    return clipped(repr(value), 60)


def as_path(path: str | os.PathLike[str]) -> Path:
    """Return the path that a user gave, with ~ spelled out."""
    if not isinstance(path, str | os.PathLike):
        raise FileError(f"The path of a file belongs where {quoted(path)} stands.")
    if "\0" in (name := os.fspath(path)):
        raise FileError(f"{quoted(name)} cannot name a file, as it holds a NUL. Check the path.")
    return Path(os.path.expanduser(name))


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    """Open a file, or say why it cannot be read."""
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise FileError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


def read_bytes(path: Path) -> bytes:
    """Return the contents of a file in a text format."""
    with reading(path) as file:
        if (size := path.stat().st_size) > MAX_TEXT_BYTES:
            raise FileError(
                f"{path}: its {size:,} bytes are past the limit of {MAX_TEXT_BYTES:,} for text "
                "formats. Pass the graph as a SciPy matrix instead."
            )
        return file.read()


def read_text(path: Path, encoding: str = "utf-8") -> str:
    r"""Return a file's text, without a byte-order mark and with "\n" ending its lines."""
    remedy = 'Save it as UTF-8 text, or name its encoding, as in encoding="cp1252".'
    contents = read_bytes(path)
    try:
        text = contents.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise FileError(f"{path}: there is no encoding {quoted(encoding)}. {remedy}") from None
    except UnicodeDecodeError as error:
        line = contents.count(b"\n", 0, error.start) + 1
        raise file_error(path, line, f"this is not {encoding} text. {remedy}") from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise file_error(path, line, f"a NUL byte, so the file is binary or corrupt. {remedy}")
    return text


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is completely written."""
    target = Path(os.path.realpath(path))  # A link keeps pointing at the file.
    draft = target.with_name(f".rna-{secrets.token_hex(8)}.tmp")
    try:
        # Renaming needs no leave from the old file, and would put a plain one in a pipe's place.
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise FileError(f"{path}: it is read-only, or not a plain file. Give another path.")
        file = draft.open("xb")
        try:
            with file:
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(
            f"{path}: cannot be written ({error.strerror}). Check the folder and its free space."
        ) from None
