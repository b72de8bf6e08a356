"""Finding a node as SQLX does: by its table's name, with or without the schema and project."""

from collections import Counter, defaultdict

from nbtools.errors import Error, did_you_mean
from nbtools.graph.nodes import REFERABLE_KINDS, Node, Ref, TableName

type Place = tuple[str, ...]


class Tables:
    """An index of the enabled nodes, by the names of their tables and by where those are."""

    def __init__(self) -> None:
        self.projects: Counter[str] = Counter()  # how many SQLX actions each project has
        self._named: defaultdict[str, list[Node]] = defaultdict(list)
        self._placed: defaultdict[Place, list[Node]] = defaultdict(list)

    def add(self, node: Node) -> None:
        for name in {table.name for table in node.table_names}:
            self._named[name].append(node)
        if place := _place(node):
            self._placed[place].append(node)
        if node.declared:
            self.projects[node.project] += 1

    def remove(self, node: Node) -> None:
        for name in {table.name for table in node.table_names}:
            self._named[name].remove(node)
        if place := _place(node):
            self._placed[place].remove(node)
        if node.declared:
            self.projects -= Counter([node.project])

    @property
    def has_actions(self) -> bool:
        return bool(self.projects)

    def at(self, schema: str, name: str) -> list[Node]:
        """The nodes that build or declare this table of the connected database."""
        return self._placed.get(("", schema.lower(), name.lower()), [])

    def find(self, ref: Ref) -> list[Node]:
        """The nodes that the ref fits best; more than one if it is ambiguous."""
        ranked = [
            ((node.language != "sqlx", position, node.kind == "source" and not node.declared), node)
            for node in self._named.get(ref.name, ())
            if node.version == node.latest_version
            for position, table in enumerate(node.table_names)
            if _fits(ref, table)
        ]
        best = min((rank for rank, _ in ranked), default=None)
        return list(dict.fromkeys(self._builder(node) for rank, node in ranked if rank == best))

    def missing(self, ref: Ref) -> Error:
        """The error for a ref that finds no node, or several."""
        if found := self.find(ref):
            choices = " or ".join(".".join(filter(None, node.table_names[0])) for node in found)
            return Error(f"{ref} could mean {choices}.", hint="Give the schema too.")
        hints = [
            did_you_mean(ref.name, (name for name, nodes in self._named.items() if nodes)),
            f"If '{ref.name}' is in another cell, run that cell first. If it is a table that is"
            ' built elsewhere, give it a cell with config { type: "declaration" }.',
        ]
        return Error(f"{ref} names nothing that is defined.", hint=" ".join(hints).strip())

    def check(self, node: Node) -> None:
        """Refuse two nodes for one table, unless one only declares what the other builds."""
        for other in self._placed.get(_place(node), ()):
            table = f"{node.schema}.{node.alias}"
            if node.project and other.project and node.project != other.project:
                raise clash(node.project, other.project, table).at(node.origin)
            if other is not node and "source" not in (node.kind, other.kind):
                raise Error(
                    f"'{node.name}' and '{other.name}' would both be built as {table}.",
                    origin=node.origin,
                    hint="Give one of them another alias or schema.",
                )

    def _builder(self, node: Node) -> Node:
        """A declaration of a seed or a model stands for it, so that it is built first."""
        others = self._placed.get(_place(node), ()) if node.kind == "source" else ()
        return next((other for other in others if other.is_referable), node)


def clash(project: str, other: str, table: str) -> Error:
    return Error(
        f"The projects {project} and {other} clash: each has a table {table}, and here all"
        " projects share one database.",
        hint="Give one of the two another dataset or name.",
    )


def _fits(ref: Ref, table: TableName) -> bool:
    in_project = not table.project or ref.package in (None, table.project)
    return table.name == ref.name and ref.schema in (None, table.schema) and in_project


def _place(node: Node) -> Place:
    """Where the node is built or declared to be, if it is."""
    is_table = node.kind in REFERABLE_KINDS or (node.declared and node.kind != "operation")
    if not is_table or node.is_ephemeral:
        return ()
    return tuple((part or "").lower() for part in (node.database, node.schema, node.alias))
