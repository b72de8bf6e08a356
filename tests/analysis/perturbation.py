"""Checks column lineage against the database: change a root column, and see what else changes.

For any dbt project: python tests/analysis/perturbation.py FOLDER [DATABASE]
"""

import re
import sys
from collections import Counter

import nbtools

CHANGES = {
    "INT|DOUBLE|DECIMAL": "{0} * 3 + 1",
    "DATE|TIMESTAMP": "{0} + interval 400 day",
    "BOOLEAN": "not {0}",
    "VARCHAR": "{0} || '~'",
}


def column_values(project):
    """Each column of each built model, as a sorted list of texts."""
    values = {}
    for node in project.ls("resource_type:model"):
        if node.kind == "model" and not node.is_ephemeral:
            rows = project.connection.table(f'"{node.schema}"."{node.alias}"')
            for name in rows.columns:
                texts = rows.project(f'"{name}"::varchar').fetchall()
                values[node.name, name] = sorted(map(repr, texts))
    return values


def root_columns(project):
    for node in project.ls():
        if node.kind in ("seed", "source"):
            table = f'"{node.schema}"."{node.alias}"'
            for name, kind, *_ in project.connection.sql(f"describe {table}").fetchall():
                change = next(sql for types, sql in CHANGES.items() if re.search(types, kind))
                yield f"{node.name}.{name}", table, f'"{name}"', change.format(f'"{name}"')


def check(project):
    """How many changes lineage foresaw as a source and as a condition, and those it did not."""
    project.run(full_refresh=True)
    baseline = column_values(project)
    lineages = {column: project.lineage(*column) for column in baseline}
    tally, missed = Counter(columns=len(baseline)), []
    for root, table, column, changed in list(root_columns(project)):
        project.connection.execute(f"create or replace temp table original as from {table}")
        project.connection.execute(f"update {table} set {column} = {changed}")
        project.run(full_refresh=True)
        tally["roots"] += 1
        for output, values in column_values(project).items():
            lineage = lineages[output]
            if values == baseline[output]:
                tally["sources that changed nothing"] += root in lineage.sources
            elif root in lineage.sources:
                tally["sources"] += 1
            elif root in lineage.conditions:
                tally["conditions"] += 1
            else:
                missed.append((root, output))
        project.connection.execute(f"delete from {table}; insert into {table} from original")
    tally["unknown"] = sum(bool(lineage.unknown) for lineage in lineages.values())
    return tally, missed


if __name__ == "__main__":
    opened = nbtools.Project.open(sys.argv[1], database=sys.argv[2] if sys.argv[2:] else ":memory:")
    opened.execute("seed")
    counts, left_out = check(opened)
    print(dict(counts), f"left out: {left_out}", sep="\n")
    sys.exit(bool(left_out))
