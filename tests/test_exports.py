"""The package's public names, however it is installed."""

import ast
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import rings
import rna
from rna._base.exports import HOMES


def test_type_checkers_see_the_names_that_programs_do():
    source = ast.parse(Path(rna.__file__).read_bytes())
    imports = next(line for line in source.body if isinstance(line, ast.If)).body
    seen = {}
    for line in imports:
        names = [alias.name for alias in line.names]
        if names == ["*"]:
            members = vars(import_module(line.module))
            own = [n for n, v in members.items() if getattr(v, "__module__", "") == line.module]
            names = members.get("__all__", own)
        seen |= dict.fromkeys(names, line.module)
    assert seen == HOMES


def test_it_runs_from_a_zip_file_without_sources(tmp_path):
    with zipfile.PyZipFile(tmp_path / "library.zip", "w") as library:
        for package in (rna, rings):
            library.writepy(package.__path__[0])
    program = """
import sys
sys.path.insert(0, "library.zip")
import rna
assert "library.zip" in rna.__file__ and "Network" in dir(rna)
from rna.engine import forced_path
with forced_path("compiled"):
    print(rna.Network.from_matrix("Z/7", [[3]], "x + 1").step([4]))
"""
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert run.stdout.strip() == b"[6]", run.stderr.decode()
