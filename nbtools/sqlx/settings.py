"""A workspace's defaults, from workflow_settings.yaml or dataform.json."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from nbtools.errors import Error, Origin, did_you_mean
from nbtools.sqlx.actions import Target
from nbtools.sqlx.modules import as_json

# Keys of workflow_settings.yaml, and their names in dataform.json and `dataform.projectConfig`.
_RENAMED = {
    "defaultProject": "defaultDatabase",
    "defaultDataset": "defaultSchema",
    "defaultAssertionDataset": "assertionSchema",
    "projectSuffix": "databaseSuffix",
    "datasetSuffix": "schemaSuffix",
    "namePrefix": "tablePrefix",
}
_TEXTS = ("defaultLocation", "builtinAssertionNamePrefix", "defaultReservation")
_OTHERS = (
    "vars",
    "disableAssertions",
    "defaultNotebookRuntimeOptions",
    "defaultIcebergConfig",
    "includeTestsInCompiledGraph",
    "preserveGovernanceControls",
)
_UNUSED = ("dataformCoreVersion", "extension", "lineage")
# What JavaScript reads for a setting that was left out.
UNSET = {"vars": {}, **dict.fromkeys([*_RENAMED.values(), *_TEXTS], "")}


class Settings(NamedTuple):
    """What JavaScript sees as `dataform.projectConfig`."""

    values: Mapping[str, Any]

    def text(self, key: str) -> str:
        return str(self.values.get(key) or "")

    def with_vars(self, overrides: Mapping[str, Any]) -> Settings:
        """Dataform's vars are text, so other values become what JSON would print."""
        texts = {
            name: value if isinstance(value, str) else json.dumps(value, default=str).strip('"')
            for name, value in overrides.items()
        }
        merged = {**self.values.get("vars", {}), **texts}
        return Settings({**self.values, "vars": merged}) if texts else self

    def complete(self, target: Target, is_assertion: bool = False) -> Target:
        """Fill in the default project and dataset."""
        schema = target.schema or (is_assertion and self.text("assertionSchema"))
        database = target.database or self.text("defaultDatabase")
        return Target(database, schema or self.text("defaultSchema"), target.name)

    def decorate(self, target: Target) -> Target:
        """Add the suffixes and the prefix."""
        database, schema, name = target
        if database and (suffix := self.text("databaseSuffix")):
            database = f"{database}_{suffix}"
        if suffix := self.text("schemaSuffix"):
            schema = f"{schema}_{suffix}"
        if prefix := self.text("tablePrefix"):
            name = f"{prefix}_{name}"
        return Target(database, schema, name)


def notebook_settings(written: Mapping[str, Any]) -> dict[str, Any]:
    """Those among a notebook's project settings that are workflow_settings.yaml's."""
    return {_RENAMED[key]: str(written[key]) for key in _RENAMED if written.get(key)}


def read_settings(file_name: str, written: Any, origin: Origin) -> Settings:
    """Check the parsed content of one of SETTINGS_FILES."""

    def refuse(key: str, message: str, hint: str = "") -> Error:
        return Error(message, origin=origin, line=origin.line_of(key), hint=hint)

    if not isinstance(written, dict):
        raise Error("Expected settings such as defaultProject and its value.", origin=origin)
    is_json = file_name.endswith(".json")
    texts = [*_TEXTS, *([*_RENAMED.values(), "warehouse"] if is_json else _RENAMED)]
    known = [*texts, *_OTHERS, *_UNUSED]
    values: dict[str, Any] = {"warehouse": "bigquery"}
    for key, value in written.items():
        if key not in known:
            raise refuse(str(key), f"Unknown setting '{key}'.", did_you_mean(str(key), known))
        if key in texts and isinstance(value, dict | list | None):
            raise refuse(key, f"The setting '{key}' must be text.")
        if value and key not in _UNUSED:
            values[_RENAMED.get(key) or key] = value
    if not isinstance(values.get("vars", {}), dict):
        raise refuse("vars", "'vars' must map names to text.")
    for name, value in values.get("vars", {}).items():
        if not isinstance(value, str):
            raise refuse(str(name), f"The var '{name}' must be text.", "Put its value in quotes.")
    return Settings(json.loads(as_json(values)))
