"""Which table each name in the script means, and which step holds that table's rows just now."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from sqlglot import exp

from nbtools.dialects import translation
from nbtools.dialects.names import defining_cte, table_name
from nbtools.engines.relation import Relation
from nbtools.errors import Error, did_you_mean
from nbtools.migrate.naming import plain_name
from nbtools.migrate.reading import trees
from nbtools.migrate.rewriting import sql
from nbtools.migrate.rewriting.flow import Flow, Step, Table
from nbtools.migrate.tables import DEFAULT_SCHEMAS, Catalog, Input, Shape


def written_as(node: exp.Table) -> tuple[str, str]:
    """A table's schema and name, such that `orders` and `DBO.Orders` are equal."""
    schema = node.db.lower()
    return "" if schema in DEFAULT_SCHEMAS else schema, table_name(node).lower()


def keep_databases_apart(
    script: Iterable[tuple[str, list[exp.Expr]]], catalog: Catalog, dialect: str
) -> None:
    """Databases fold into the local one, but namesakes in two of them each get a schema.

    The script is, for each statement, the database that it turns to, if any, and its trees.
    """
    namesakes: dict[tuple[str, str], list[tuple[str, exp.Table]]] = defaultdict(list)
    current = ""
    for chosen, statement in script:
        current = chosen or current
        for node in (node for tree in statement for node in trees.named_tables(tree)):
            if table_name(node)[0] not in "#@":
                namesakes[written_as(node)].append((node.catalog.lower() or current, node))
    engine = catalog.engine
    for (schema, name), mentions in namesakes.items():
        # Before any USE, only T-SQL's names of three parts are sure to mean another database.
        databases = {database for database, _ in mentions if database or dialect == "tsql"}
        for database, node in mentions if len(databases) > 1 else ():
            if database and engine.find(engine.relation(name, node.db or None, database)):
                node.set("catalog", sql.identifier(database))
            elif database and database != current:
                node.set("db", sql.identifier(plain_name(f"{database} {schema}")))
                node.set("catalog", None)


class Tables:
    """The tables that exist at this point of the script.

    A statement's tables are first *resolved*, to `main."key"`, which is how the script is run for
    comparison. They are then *bound*, to the slots of steps.
    """

    def __init__(
        self, flow: Flow, catalog: Catalog, dialect: str, script: Iterable[exp.Expr]
    ) -> None:
        self.flow, self.catalog, self.dialect = flow, catalog, dialect
        self.existing: dict[str, Table] = {}
        self.schema = ""  # of tables named without one
        self.inputs: list[Input] = []
        self.dropped: set[str] = set()
        self._places: dict[tuple[str, ...], Relation] = {}
        self._view_reads: dict[Table, list[Step]] = {}
        self._schemas: dict[str, set[str]] = defaultdict(set)
        for tree in script:
            for schema, name in map(written_as, trees.named_tables(tree)):
                self._schemas[name].add(schema)

    def place(self, node: exp.Table) -> Relation:
        parts = (node.catalog, node.db or self.schema, table_name(node))
        if parts not in self._places:
            is_only_one = len(self._schemas[parts[2].lower()]) <= 1
            self._places[parts] = self.catalog.place(*parts, is_only_one=is_only_one)
        return self._places[parts]

    def key(self, node: exp.Table) -> str:
        hiding = f"#{node.name.lower()}"  # a temporary table hides a stored one of its name
        if self.dialect != "tsql" and hiding in self.existing and node.db.lower() in ("", "temp"):
            return hiding
        relation, engine = self.place(node), self.catalog.engine
        parts = relation.parts[relation.database == engine.database :]
        return ".".join(parts[parts[0].lower() == engine.default_schema.lower() :]).lower()

    def find(self, node: exp.Table) -> Table | None:
        key, relation = self.key(node), self.place(node)
        if key not in self.existing and key not in self.dropped and relation.kind:
            self.add_input(key, relation, self.catalog.shape(relation))
        return self.existing.get(key)

    def get(self, node: exp.Table) -> Table:
        if table := self.find(node):
            return table
        name = table_name(node)
        known = [*self.existing, *(relation.identifier for relation in self.catalog.relations)]
        known += self.catalog.frame_names
        raise Error(
            f"The table {self.key(node)} is not in the database,"
            " and no converted statement creates it.",
            hint=did_you_mean(name, set(known) - {name})
            or "Seed it, or put its CREATE TABLE in the script.",
        )

    def add_input(self, key: str, relation: Relation, shape: Shape) -> Table:
        input_ = self.catalog.input(key, relation, shape.copy())
        self.inputs.append(input_)
        table = self.existing[key] = Table(key, relation, shape, input=input_)
        jinja = f"{{{{ {input_.reference} }}}}"
        table.start = self.flow.new(table.stem, shape.columns, table, jinja=jinja, statement=None)
        table.parts = [table.start]
        return table

    def is_input(self, key: str) -> bool:
        return any(each.key == key for each in self.inputs)

    def drop(self, key: str) -> None:
        self.existing.pop(key, None)
        self.dropped.add(key)

    def resolve(self, tree: exp.Expr) -> bool:
        """Give each table its key for a name. Returns whether any name changed."""
        has_changed = False
        for node in trees.named_tables(tree):
            key, name = self.get(node).key, node.name
            has_changed |= key != name.lower() or bool(node.db)
            if key != name.lower() and not node.alias:
                node.set("alias", sql.alias(name))
            node.set("this", exp.Identifier(this=key, quoted=True))
            node.set("db", exp.Identifier(this="main"))
            node.set("catalog", None)
        for column in tree.find_all(exp.Column):
            if column.db and column.db.lower() in {
                "main",
                *DEFAULT_SCHEMAS,
                *self._schemas.get(column.table.lower(), ()),
            }:
                column.set("db", None)
                column.set("catalog", None)
        return has_changed

    def translate(self, tree: exp.Expr, variables: Mapping[str, str] | None = None) -> exp.Expr:
        if self.dialect == "duckdb":
            return tree

        def columns(name: tuple[str, ...]) -> dict[str, str] | None:
            table = self.existing.get(name[-1])
            return {column.name: column.type for column in table.shape.columns} if table else None

        return translation.translate_tree(tree, self.dialect, columns=columns, variables=variables)

    def state(self, table: Table) -> Step:
        """A table's rows now. A view is read afresh if what it selects from has changed."""
        if table.view is not None:
            reads = [self.state(self._read(node)) for node in trees.named_tables(table.view)]
            if self._view_reads.get(table) != reads:
                self._view_reads[table] = reads
                table.parts = [self.flow.rows(table, "view", self.bind(table.view.copy(), table))]
        return self.flow.state(table)

    def _read(self, node: exp.Table) -> Table:
        if node.name.lower() not in self.existing:
            raise Error(f"A view reads {node.name}, which has been dropped or renamed.")
        return self.existing[node.name.lower()]

    def _numbered(self, target: exp.Table, tree: exp.Expr) -> dict[str, Step]:
        """A select has no rowid, so for a DELETE that uses it, the target's rows get numbers."""
        table = self._read(target)
        is_used = any(column.name.lower() == trees.ROWID for column in tree.find_all(exp.Column))
        if not is_used or table.shape.find(trees.ROWID):
            return {}
        number = sql.named(exp.Window(this=exp.RowNumber(), over="OVER") - 1, trees.ROWID)
        query = sql.select([exp.Star(), number], sql.table(self.state(table).slot))
        return {target.name: self.flow.select(f"{table.stem}_numbered", query, table)}

    def bind(self, tree: exp.Expr, owner: Table | None) -> exp.Expr:
        """Put slots in place of tables, and make a step of each outermost CTE."""
        is_insert = isinstance(tree, exp.Insert)
        target = trees.target_of(tree) if isinstance(tree, exp.DML) else None
        has_from = "from_" in sql.clauses(tree)
        qualifiers = {(c.table or c.name).lower() for c in tree.find_all(exp.Column)}
        qualifiers.update(c.db.lower() for c in tree.find_all(exp.Column))

        def point(node: exp.Table, step: Step) -> None:
            is_joined = isinstance(node.parent, exp.Merge) or (node is target and has_from)
            if not node.alias and (is_joined or node.name.lower() in qualifiers):
                node.set("alias", sql.alias(node.name))
            node.set("this", exp.Var(this=step.slot))
            node.set("db", None)

        numbered = self._numbered(target, tree) if target and isinstance(tree, exp.Delete) else {}
        readers: dict[int, list[exp.Table]] = defaultdict(list)
        for node in [node for node in tree.find_all(exp.Table) if table_name(node)]:
            if cte := defining_cte(node):
                readers[id(cte)].append(node)
            elif node is target and is_insert:
                node.set("alias", node.args.get("alias") or sql.alias(node.name))
            else:
                point(node, numbered.get(node.name) or self.state(self._read(node)))
        for holder in (tree, tree.expression if is_insert else None):
            with_ = holder.args.get("with_") if holder else None
            is_recursive = with_ and with_.recursive
            for cte in with_.pop().expressions if with_ else ():
                outside = [node for node in readers[id(cte)] if not _is_within(node, cte)]
                query = cte.this
                if cte.alias_column_names or len(outside) < len(readers[id(cte)]):
                    query = sql.select([exp.Star()], exp.Table(this=cte.args["alias"].this.copy()))
                    query.set("with_", exp.With(expressions=[cte.copy()], recursive=is_recursive))
                step = self.flow.select(plain_name(cte.alias), query, owner)
                for node in outside:
                    point(node, step)
        return tree


def _is_within(node: exp.Expr | None, ancestor: exp.Expr) -> bool:
    while node is not None and node is not ancestor:
        node = node.parent
    return node is not None
