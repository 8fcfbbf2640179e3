"""Input past a limit is refused with an error of ours, under caps on memory and time."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

CALLS = Path(__file__).with_name("past_limits.py")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on address space")
def test_every_call_past_a_limit_is_refused_under_caps(tmp_path):
    # Each thread reserves address space, so many cores alone would reach the cap.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "RNA_THREADS": "1"}
    child = subprocess.run(
        [sys.executable, CALLS],
        env=environment | {"MPLBACKEND": "agg"},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    reports = [json.loads(line) for line in child.stdout.splitlines()]
    wrong = [f"{CALLS.name}, {at}: {fate}" for at, expected, fate in reports if fate != expected]
    assert not wrong, "\n".join(wrong)
    assert child.returncode == 0, f"After {reports[-1:]}: {child.stderr}"
    assert len(reports) >= CALLS.read_text().count("    lambda")
