"""Which release of a library is installed, since another may compute other results."""

import hashlib
import sys
from functools import cache
from importlib import metadata
from pathlib import Path

import rings
import rna


@cache
def release_of(package: str) -> str:
    """Return the version of a top-level package, or "" if it has none."""
    if package in ("rna", "rings"):
        return f"{rna.__version__} ({_source_digest()})"
    if not package or package in sys.stdlib_module_names:
        return ""
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        # Such as sklearn, of scikit-learn. This search is slow.
        names = metadata.packages_distributions().get(package, ())
        return ", ".join(map(metadata.version, sorted(set(names))))


@cache
def _source_digest() -> str:
    """Installed from git, rna changes while its version number stays."""
    digest = hashlib.sha256()
    for folder in (*rna.__path__, *rings.__path__):
        for path in sorted(Path(folder).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
