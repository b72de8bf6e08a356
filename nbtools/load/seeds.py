"""A seed that is given by hand: a file's path, or a frame."""

import os
import re
from pathlib import Path
from typing import Any

from nbtools.errors import Error, Origin, did_you_mean
from nbtools.inputs.frames import is_frame
from nbtools.load.definitions import Definition
from nbtools.load.flags import flag, yaml_mapping
lazy from nbtools.load.cells import checked_name

NAME_FLAG = flag("--name", help="the seed's name; by default, the file's")
READING_FLAGS = (
    flag("--delimiter", help="the character between fields"),
    flag("--encoding", help="such as utf-8 or cp1252"),
    flag("--skip", type=int, metavar="N", help="lines above the header"),
    flag("--sheet", help="the sheet of an Excel file"),
    flag("--decimal", help="the decimal mark: . or ,"),
    flag("--dates", help="the order of a date's parts: dmy, mdy or ymd"),
    flag("--column-types", type=yaml_mapping("--column-types"), metavar="YAML", help="{zip: text}"),
)


def definition(data: Any, name: str | None, config: dict[str, Any]) -> Definition:
    if isinstance(data, str | os.PathLike):
        given, data = Path(data), Path(data).expanduser().resolve()
        if data.is_dir():
            raise Error(f"{given} is a folder.", hint="Name the files in it, one by one.")
        if not data.is_file():
            beside = (str(given.with_name(file.name)) for file in data.parent.glob("*"))
            raise Error(
                f"There is no file {given}.",
                hint=did_you_mean(str(given), beside) or "A path with a space in it needs quotes.",
            )
        name = name or re.sub(
            r"\W+", "_", given.name.removesuffix(".gz").rpartition(".")[0] or given.name
        )
    elif not is_frame(data):
        raise Error(f"A seed is a file's path or a frame, not a {type(data).__name__}.")
    elif name is None:
        raise Error("A seed from a frame needs a name.", hint="As in seed(frame, name='orders').")
    name = checked_name(name, "seed")
    if config.get("delimiter") == ",":  # dbt's default, which would not tell that it was asked for
        config = {**config, "detect_delimiter": False}
    return Definition("seed", name, Origin(f"Seed {name}"), config=config, body=data)
