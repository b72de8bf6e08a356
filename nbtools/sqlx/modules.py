"""Each kind of workspace file as a JavaScript module, with the way back to the user's lines."""

import json
from collections.abc import Mapping
from datetime import date
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from nbtools.errors import Error, Origin
from nbtools.inputs.yaml_text import read_yaml
from nbtools.sqlx.lexer import Code, SqlxFile, lex

BUILT_INS = ("self", "ref", "resolve", "name", "when", "incremental", "schema", "database")
_YAML_TYPES = {
    "table": "table",
    "view": "view",
    "incrementalTable": "incremental",
    "assertion": "assertion",
    "operation": "operations",
    "declaration": "declaration",
}


class Module(NamedTuple):
    origin: Origin
    code: str
    lines: tuple[int, ...] = ()  # the user's line for each line of `code`, where they differ
    sqlx: SqlxFile | None = None

    def user_line(self, line: int) -> int:
        if self.lines:
            return self.lines[min(line, len(self.lines)) - 1]
        return self.origin.first_line + min(line - 1, self.origin.text.rstrip().count("\n"))


def is_definition(path: str) -> bool:
    return _is_in("definitions", path) and path.endswith((".sqlx", ".js", "/actions.yaml"))


def is_global(path: str) -> bool:
    return _is_in("includes", path) and path.endswith(".js") and path.count("/") == 1


def _is_in(folder: str, path: str) -> bool:
    """Dataform passes over hidden files, such as Jupyter's checkpoints."""
    return path.startswith(f"{folder}/") and "/." not in path


@lru_cache(maxsize=4096)
def as_module(path: str, origin: Origin) -> Module:
    try:
        return _module(path, origin)
    except Error as error:
        if is_definition(path):
            raise
        throw = f"throw new Error({json.dumps(error.message)});"  # if it is ever required
        return _joined(origin, [Code(throw, error.line or origin.first_line)])


def _module(path: str, origin: Origin) -> Module:
    file = PurePosixPath(path)
    if file.suffix == ".sqlx":
        return _sqlx_module(file.stem, origin)
    if file.suffix == ".js":
        return Module(origin, origin.text)
    if file.suffix == ".json":
        return Module(origin, f"module.exports = JSON.parse({json.dumps(origin.text)});")
    if file.suffix in (".sql", ".md"):
        key = "query" if file.suffix == ".sql" else "contents"
        return Module(origin, f"exports.{key} = {json.dumps(origin.text)};")
    if is_definition(path):
        return _actions_module(read_yaml(origin), origin)
    return Module(origin, f"exports.asJson = {as_json(read_yaml(origin))};")


def as_json(content: Any) -> str:
    """YAML has dates, as values and as keys, and JSON has neither."""

    def with_text_keys(value: Any) -> Any:
        if isinstance(value, dict):
            return {
                str(key) if isinstance(key, date | bytes) else key: with_text_keys(item)
                for key, item in value.items()
            }
        return list(map(with_text_keys, value)) if isinstance(value, list) else value

    return json.dumps(with_text_keys(content), default=str)


def _sqlx_module(name: str, origin: Origin) -> Module:
    """The SQL itself stays in Python: JavaScript only gives the placeholders' values."""
    file = lex(origin)
    config = file.config or Code("", origin.first_line)
    sections = json.dumps([[section.name, section.label] for section in file.sections])
    opening = f'dataform.sqlxAction({{name: {json.dumps(name)}, type: "operations", ...{{'
    scope = f"(ctx, $section) => {{ const {{ {', '.join(BUILT_INS)} }} = ctx;"
    pieces = [Code(f"{opening}{config.text}}}}}, {sections}, {scope}", config.line), *file.scripts]
    for number, section in enumerate(file.sections):
        pieces.append(Code(f";if ($section === {number}) return [", pieces[-1].line))
        pieces += [Code(f"`${{{code.text}}}`,", code.line) for code in section.placeholders]
        pieces.append(Code("];", pieces[-1].line))
    pieces.append(Code("});", pieces[-1].line))
    return _joined(origin, pieces, file)


def _actions_module(content: Any, origin: Origin) -> Module:
    entries = content.get("actions") if isinstance(content, dict) else None
    if not isinstance(entries, list):
        raise Error("Expected a list under 'actions'.", origin=origin)
    return _joined(origin, [_yaml_action(entry, origin) for entry in entries])


def _yaml_action(entry: Any, origin: Origin) -> Code:
    kind, config = next(iter(entry.items())) if isinstance(entry, dict) and entry else (entry, None)
    if not isinstance(config, Mapping) or kind not in _YAML_TYPES:
        raise Error(
            f"'{kind}' is not an action that can run here.",
            origin=origin,
            line=origin.line_of(str(kind)),
            hint=f"Expected one of {', '.join(_YAML_TYPES)}, with its config.",
        )
    file_name = str(config.get("filename", ""))
    name = str(config.get("name") or PurePosixPath(file_name).stem)
    whole = {**config, "name": name, "type": _YAML_TYPES[kind]}
    code = f'publish("", {as_json(whole)})'
    if kind != "declaration":
        code += f".query(require({json.dumps('./' + file_name)}).query)"
    return Code(code + ";", origin.line_of(file_name or name) or origin.first_line)


def _joined(origin: Origin, pieces: list[Code], sqlx: SqlxFile | None = None) -> Module:
    lines = [piece.line + n for piece in pieces for n in range(piece.text.count("\n") + 1)]
    return Module(origin, "\n".join(piece.text for piece in pieces), tuple(lines), sqlx)
