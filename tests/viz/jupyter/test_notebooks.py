from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[3] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebook_runs_from_top_to_bottom(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(path, as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells), "Notebooks are committed without outputs."
    place = {"metadata": {"path": tmp_path}}
    NotebookClient(notebook, timeout=300, kernel_name="python3", resources=place).execute()
    assert any(cell.outputs for cell in cells)


def test_a_progress_bar_leaves_nothing_behind():
    source = """
from rna._base import progress
progress.DELAY_SECONDS = -1
with progress.Progress(2, "Training", "epochs") as bar:
    bar.advance(1)
"""
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])
    (output,) = NotebookClient(notebook, kernel_name="python3").execute().cells[0].outputs
    assert (output.output_type, output.data["text/plain"]) == ("display_data", "")
