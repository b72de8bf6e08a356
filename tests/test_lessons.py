"""The answer to each lesson's exercise works where the lesson leaves off. nbval checks the rest."""

import re
from pathlib import Path

import nbformat
import pytest

LESSONS = Path(__file__).parent.parent / "notebooks"


def answer_in(cells):
    text = "\n".join(cell.source for cell in cells if "<summary>Answer" in cell.source)
    return re.findall(r"^```\w*\n(.*?)^```", text, re.M | re.S)


CELLS = {path.stem: nbformat.read(path, 4).cells for path in sorted(LESSONS.glob("*.ipynb"))}


@pytest.mark.parametrize("lesson", [name for name, cells in CELLS.items() if answer_in(cells)])
def test_a_lessons_answer_runs(lesson, shell, monkeypatch):
    monkeypatch.chdir(LESSONS)
    for cell in CELLS[lesson]:
        if cell.cell_type == "code":
            fails = "raises-exception" in cell.metadata.get("tags", ())
            assert shell.run_cell(cell.source).success != fails, cell.source
    for code in answer_in(CELLS[lesson]):
        shell.run_cell(code).raise_error()
