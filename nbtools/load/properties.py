"""A properties file, split into one definition for each thing that it describes."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from nbtools.errors import Error, Origin, did_you_mean
from nbtools.graph.nodes import version_order
from nbtools.graph.slips import one_slip_from
from nbtools.inputs.yaml_text import read_mapping
from nbtools.load import shapes
from nbtools.load.definitions import Definition, Key

ENTRY = "entry:"  # the kind of such a definition is this and its section
SECTIONS = (
    *("models", "seeds", "snapshots", "analyses", "sources", "unit_tests", "data_tests"),
    *("exposures", "metrics", "semantic_models", "saved_queries", "groups"),
)
_UNUSED_SECTIONS = ("version", "macros", "anchors", "functions")
_PROJECT_KEYS = ("name", "vars", "dispatch", "on-run-start", "on-run-end")
_USE_PROJECT = "What dbt_project.yml would hold goes in a %%yaml --project cell."
_KEYS = frozenset(
    """columns config constraints data_tests tests data_type description identifier relation given
    expect overrides""".split()  # noqa: SIM905
)

type Split = Iterator[tuple[str, dict[str, Any]]]


def entries(definition: Definition) -> dict[Key, Definition]:
    """By keys that leave out the file, so that one cell's entry replaces another's."""
    found: dict[Key, Definition] = {}
    for section, name, body in _split(definition):
        kind = ENTRY + section
        owner = f"{body.get('model')}." if section == "unit_tests" else ""  # each has its own names
        key = Key(definition.package, kind, owner + name)
        if key in found:
            raise _misshapen(f"{name} is under {section} twice.", body["name"], definition.origin)
        found[key] = replace(definition, kind=kind, name=name, body=body, path=definition.file)
    return found


def _split(definition: Definition) -> Iterator[tuple[str, str, dict[str, Any]]]:
    origin = definition.origin
    for section, listed in read_mapping(origin).items():
        if section not in SECTIONS:
            if definition.in_cell:
                _refuse_misplaced(section, origin)
            continue
        for entry in named_list(listed, section, origin):
            for name, body in _SPLITTERS.get(section, _whole)(entry, origin):
                if definition.in_cell:
                    _refuse_slips(entry, origin)
                    _refuse_slips(body, origin)
                yield section, name, body


def _refuse_misplaced(section: Any, origin: Origin) -> None:
    hint = _USE_PROJECT if section in _PROJECT_KEYS else did_you_mean(str(section), SECTIONS)
    if hint and section not in _UNUSED_SECTIONS:
        raise _misshapen(f"'{section}' is not a section of properties.", section, origin, hint)


def named_list(listed: Any, what: str, origin: Origin) -> list[dict[str, Any]]:
    _require_names(listed, what, origin)
    for entry in listed or ():
        _require_names(entry.get("columns"), "columns", origin)
        shapes.check(entry, shapes.UNIT_TEST if what == "unit_tests" else shapes.ENTRY, origin)
    return listed or []


def _require_names(listed: Any, what: str, origin: Origin) -> None:
    if not isinstance(listed, list | None) or not all(
        isinstance(entry, dict) and entry.get("name") is not None for entry in listed or ()
    ):
        hint = _USE_PROJECT if isinstance(listed, dict) and what in ("models", "seeds") else ""
        message = f"{what} must be a list whose items start with `- name:`."
        raise _misshapen(message, what, origin, hint)


def _refuse_slips(entry: dict[str, Any], origin: Origin) -> None:
    if "external_location" in entry:
        hint = "Write `meta: {external_location: ...}`."
        raise _misshapen("external_location is not a property.", "external_location", origin, hint)
    for holder in (entry, *(entry.get("columns") or ())):
        for key in holder.keys() - _KEYS:
            if meant := one_slip_from(str(key), _KEYS):
                raise _misshapen(
                    f"'{key}' is not a property.", key, origin, f"Did you mean '{meant}'?"
                )


def _misshapen(message: str, word: Any, origin: Origin, hint: str = "") -> Error:
    return Error(message, origin=origin, line=origin.line_of(str(word)), hint=hint)


def _whole(entry: dict[str, Any], origin: Origin) -> Split:
    yield str(entry["name"]), entry


def _tables(source: dict[str, Any], origin: Origin) -> Split:
    shared = {key: value for key, value in source.items() if key != "tables"}
    for table in named_list(source.get("tables"), "tables", origin):
        yield f"{source['name']}.{table['name']}", {**table, "source": shared}


def _versions(model: dict[str, Any], origin: Origin) -> Split:
    """Each version of a model goes by the name of the file that holds it."""
    versions = model.get("versions")
    if not versions:
        yield from _whole(model, origin)
        return
    if not all(version.get("v") is not None for version in versions):
        raise _misshapen("Each of the versions needs a `v:`.", "versions", origin)
    newest = max((version["v"] for version in versions), key=version_order)
    latest = model.get("latest_version", newest)
    is_name_free = all(version.get("defined_in") != model["name"] for version in versions)
    for version in versions:
        body = {**model, **version, "version": version["v"], "latest_version": latest}
        body["name"] = str(model["name"])
        body["config"] = {**(model.get("config") or {}), **(version.get("config") or {})}
        body["columns"] = _version_columns(model.get("columns") or [], version.get("columns") or [])
        del body["versions"]
        yield version.get("defined_in") or f"{model['name']}_v{version['v']}", body
        if version["v"] == latest and "defined_in" not in version and is_name_free:
            yield str(model["name"]), {**body, "is_second_name": True}


def _version_columns(shared: list[Any], own: list[Any]) -> list[Any]:
    rule: dict[str, Any] = next((column for column in own if "name" not in column), {})
    own = [column for column in own if "name" in column]
    included = rule.get("include", "all") or ()
    left_out = {*(rule.get("exclude") or ()), *(column["name"] for column in own)}
    kept = [c for c in shared if included in ("all", "*") or c["name"] in included]
    return [*(column for column in kept if column["name"] not in left_out), *own]


_SPLITTERS = {"sources": _tables, "models": _versions}
