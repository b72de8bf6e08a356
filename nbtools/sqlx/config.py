"""Check an action's config, and give it one spelling: Dataform accepts an old and a new."""

from collections.abc import Collection, Mapping
from typing import Any

from nbtools.errors import Error, did_you_mean
from nbtools.sqlx.actions import Target

_SYNONYMS = {
    "dataset": "schema",
    "project": "database",
    "dependencyTargets": "dependencies",
    "fileName": "filename",
}
_NAMED = {"type", "name", "schema", "database", "filename", "tags", "description"}
_RUN = _NAMED | {
    "dependencies",
    "disabled",
    "hermetic",
    "dependOnDependencyAssertions",
    "reservation",
}
_VIEW_STORAGE = {"partitionBy", "clusterBy", "labels", "additionalOptions"}
_TABLE_STORAGE = _VIEW_STORAGE | {"partitionExpirationDays", "requirePartitionFilter", "iceberg"}
STORAGE_KEYS = _TABLE_STORAGE | {"updatePartitionFilter", "incrementalPredicates"}
_BUILT = _RUN | {"columns", "metadata", "assertions", "preOperations", "postOperations"}
_LOADING = {"uniqueKey", "protected", "onSchemaChange", "incrementalStrategy"}
_KEYS = {
    "table": _BUILT | _TABLE_STORAGE | {"preserveGovernanceControls"},
    "view": _BUILT | _VIEW_STORAGE | {"materialized"},
    "incremental": _BUILT | STORAGE_KEYS | _LOADING | {"preserveGovernanceControls"},
    "assertion": _RUN | {"metadata"},
    "operations": _RUN | {"columns", "hasOutput"},
    "declaration": _NAMED | {"columns"},
    "test": _NAMED,
}
_LISTS = ("tags", "uniqueKey", "clusterBy", "incrementalPredicates")
_TEXTS = ("name", "schema", "database", "partitionBy", "updatePartitionFilter")
_CHOICES = {
    "onSchemaChange": ("IGNORE", "FAIL", "EXTEND", "SYNCHRONIZE"),
    "incrementalStrategy": ("INCREMENTAL_STRATEGY_UNSPECIFIED", "MERGE", "INSERT_OVERWRITE"),
}


class ConfigError(Error):
    """A fault in a config, with the word by which its line can be found."""

    def __init__(self, word: str, message: str, hint: str = "") -> None:
        super().__init__(message, hint=hint)
        self.word = word


def checked_config(written: Mapping[str, Any]) -> dict[str, Any]:
    kind = str(written.get("type"))
    if kind not in _KEYS:
        hint = did_you_mean(kind, _KEYS) or f"The types are {', '.join(_KEYS)}."
        raise ConfigError("type", f"Unknown type '{kind}'.", hint)
    if kind == "test":  # whose `dataset` is the table under test
        config = {key: value for key, value in written.items() if key != "dataset"}
        _check_keys(config, _KEYS[kind], "a test")
        return {**config, "dataset": as_target(written.get("dataset"))}
    config = {_SYNONYMS.get(key, key): value for key, value in written.items()}
    if "partitionBy" in _KEYS[kind]:
        storage = _mapping(config.pop("bigquery", {}), "bigquery")
        _check_keys(storage, STORAGE_KEYS & _KEYS[kind], f"bigquery, for type '{kind}'")
        config |= storage
    _check_keys(config, _KEYS[kind], f"type '{kind}'")
    _check_values(config)
    _check_combinations(config)
    if "assertions" in config:
        config["assertions"] = _checked_assertions(_mapping(config["assertions"], "assertions"))
    return config


def as_target(written: Any) -> Target:
    """A dependency: "name", "schema.name", "database.schema.name" or an object of the three."""
    parts: list[Any] = []
    if isinstance(written, str):
        parts = ["", "", *written.split(".", 2)][-3:]
    elif isinstance(written, dict):
        named = {_SYNONYMS.get(key, key): value for key, value in written.items()}
        parts = [named.get(part) or "" for part in Target._fields]
    if not parts or not parts[-1] or not all(isinstance(part, str) for part in parts):
        raise ConfigError("dependencies", f"Expected the name of an action, not {written!r}.")
    return Target(*parts)


def _check_keys(config: Mapping[str, Any], known: Collection[str], place: str) -> None:
    for key, value in config.items():
        if key not in known and value not in ([], {}):
            owners = [f"'{kind}'" for kind, keys in _KEYS.items() if key in keys]
            elsewhere = f"It is for type {' or '.join(owners)}." if owners else ""
            hint = elsewhere or did_you_mean(key, [*known, "bigquery"])
            raise ConfigError(key, f"'{key}' is not a config key of {place}.", hint)
        if value is None:
            raise ConfigError(key, f"'{key}' is null.", "Give it a value, or leave it out.")


def _check_values(config: dict[str, Any]) -> None:
    for key in (*_LISTS, "preOperations", "postOperations"):
        if key in config:
            config[key] = _texts(config[key], key)
    for key in _TEXTS:
        if not isinstance(config.get(key, ""), str):
            raise ConfigError(key, f"'{key}' must be text.")
    if not config.get("name"):
        raise ConfigError("name", "An action needs a name.")
    for key in Target._fields:
        if "." in config.get(key, "") and config["type"] != "declaration":
            raise ConfigError(key, f"The {key} '{config[key]}' may not contain a dot.")
    if not isinstance(config.get("dependencies", []), list):
        raise ConfigError("dependencies", "'dependencies' must be a list, in square brackets.")
    if not isinstance(config.get("columns", {}), dict | list):
        raise ConfigError("columns", "'columns' must map column names to descriptions.")
    for key, choices in _CHOICES.items():
        if config.get(key):
            config[key] = str(config[key]).upper()
            if config[key] not in choices:
                raise ConfigError(key, f"'{key}' must be one of {', '.join(choices)}.")


def _check_combinations(config: Mapping[str, Any]) -> None:
    needs = {"partitionExpirationDays": "partitionBy", "requirePartitionFilter": "partitionBy"}
    if config["type"] == "view":
        needs = {"partitionBy": "materialized", "clusterBy": "materialized"}
    elif config["type"] == "operations":
        needs = {"columns": "hasOutput"}
    elif config["type"] == "incremental":
        by_strategy = {"MERGE": "uniqueKey", "INSERT_OVERWRITE": "partitionBy"}
        needed = by_strategy.get(config.get("incrementalStrategy", ""))
        needs = {"incrementalStrategy": needed} if needed else {}
    for key, needed in needs.items():
        if config.get(key) and not config.get(needed):
            raise ConfigError(key, f"'{key}' needs '{needed}' to be set too.")
    _at_most_one(config, "updatePartitionFilter", "incrementalPredicates")


def _checked_assertions(written: Mapping[str, Any]) -> dict[str, list[Any]]:
    """The keys that must be unique, and the conditions that each row must meet."""

    def columns(key: str) -> list[str]:
        value = written.get(key, [])
        return _texts([value] if isinstance(value, str) else value, key)

    _check_keys(written, ("uniqueKey", "uniqueKeys", "nonNull", "rowConditions"), "assertions")
    _at_most_one(written, "uniqueKey", "uniqueKeys")
    keys = written.get("uniqueKeys") or ([key] if (key := columns("uniqueKey")) else [])
    if not isinstance(keys, list):
        raise ConfigError("uniqueKeys", "'uniqueKeys' must be a list of lists of columns.")
    keys = [key.get("uniqueKey") if isinstance(key, dict) else key for key in keys]
    if [] in keys:
        raise ConfigError("uniqueKeys", "Each of 'uniqueKeys' needs a column.")
    conditions = _texts(written.get("rowConditions", []), "rowConditions")
    return {
        "keys": [_texts(key, "uniqueKeys") for key in keys],
        "conditions": [*conditions, *(f"{column} IS NOT NULL" for column in columns("nonNull"))],
    }


def _at_most_one(config: Mapping[str, Any], first: str, second: str) -> None:
    if config.get(first) and config.get(second):
        raise ConfigError(second, f"Set '{first}' or '{second}', not both.")


def _texts(value: Any, key: str) -> list[str]:
    if isinstance(value, list):  # Dataform joins with commas, so it never notices a list in a list
        value = [
            item for entry in value for item in (entry if isinstance(entry, list) else [entry])
        ]
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        hint = f'Write {key}: ["{value}"].' if isinstance(value, str) else ""
        raise ConfigError(key, f"'{key}' must be a list of texts.", hint)
    return value


def _mapping(value: Any, key: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ConfigError(key, f"'{key}' must be an object, in braces.")
    return value
