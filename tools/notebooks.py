"""Run notebooks without a browser: `refresh` saves their outputs, and `show` prints them."""

import argparse
import os
import sys
import textwrap
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

# Nothing of the machine, such as its Python version, so that a refresh changes only what changed.
METADATA = {
    "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
    "language_info": {"name": "python"},
}


def execute(path: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(
        notebook,
        kernel_name="python3",
        record_timing=False,
        store_widget_state=False,
        coalesce_streams=True,
        extra_arguments=["--log-level=ERROR"],
    )
    try:
        client.execute(cwd=path.parent, env=os.environ | {"NBTOOLS_WIDGETS": "0"})
    except CellExecutionError as error:
        sys.exit(f"{path}: {error}")
    notebook.metadata = nbformat.from_dict(METADATA)
    return notebook


def refresh(path: Path) -> None:
    nbformat.write(execute(path), path)
    print(f"Saved {path}")


def show(path: Path) -> None:
    for cell in execute(path).cells:
        margin = "  | " if cell.cell_type == "code" else ""
        print(textwrap.indent(cell.source, margin), end="\n\n")
        for output in cell.get("outputs", []):
            print(text_of(output).rstrip(), end="\n\n")


def text_of(output: nbformat.NotebookNode) -> str:
    if output.output_type == "error":
        return "\n".join(output.traceback)
    return output.text if output.output_type == "stream" else output.data.get("text/plain", "")


if __name__ == "__main__":
    actions = {"refresh": refresh, "show": show}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    parser.add_argument("notebooks", nargs="+", type=Path)
    arguments = parser.parse_args()
    for notebook_path in arguments.notebooks:
        actions[arguments.action](notebook_path)
