"""The assertions that a table's config asks for, as actions of their own."""

from collections.abc import Iterator

from nbtools.sqlx.actions import Action, Reference, Script, Target
from nbtools.sqlx.settings import Settings


def inline_assertions(table: Action, schema: str, settings: Settings) -> Iterator[Action]:
    """`schema` is the one that their names mention."""
    asked = table.config.get("assertions", {})
    queries = {
        f"uniqueKey_{number}": _repeated_keys(table.target, key)
        for number, key in enumerate(asked.get("keys", []))
    }
    if conditions := asked.get("conditions"):
        queries["rowConditions"] = "\nUNION ALL\n".join(
            _failing_rows(table.target, condition) for condition in conditions
        )
    for ending, query in queries.items():
        line = table.origin.line_of("assertions") if table.path.endswith(".sqlx") else None
        line = line or table.line
        prefix = settings.text("builtinAssertionNamePrefix")
        name = "_".join(filter(None, [prefix, schema, table.written.name, "assertions", ending]))
        written = settings.complete(Target("", "", name), is_assertion=True)
        yield Action(
            "assertion",
            table.path,
            table.origin,
            line,
            written,
            settings.decorate(written),
            config={
                "tags": table.config.get("tags", []),
                "disabled": table.config.get("disabled")
                or settings.values.get("disableAssertions"),
            },
            full=Script((table.sql(query, line),)),
            references=(Reference(table.written, "ref", line, table.target.sql),),
            parent=table.target,
        )


def _repeated_keys(table: Target, key: list[str]) -> str:
    columns = ", ".join(key)
    return (
        f"SELECT {columns}, COUNT(*) AS index_row_count\n"
        f"FROM {table.sql}\nGROUP BY {columns}\nHAVING COUNT(*) > 1"
    )


def _failing_rows(table: Target, condition: str) -> str:
    label = condition.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
    return (
        f"SELECT '{label}' AS failing_row_condition, *\nFROM {table.sql}\nWHERE NOT ({condition})"
    )
