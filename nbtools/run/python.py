"""Running a Python model. What it returns becomes a select, for any materialization to store."""

import builtins
import traceback
from typing import Any

from nbtools.errors import Error
from nbtools.jinja.relation import Relation
from nbtools.jinja.running import RunContext
from nbtools.run.compiled import Compiled, compile_text


class Dbt:
    """The `dbt` that a model's function is given."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self.config, self.this = context.name_config, context.name_this
        self.is_incremental = context.incremental

    def ref(self, *names: str, **version: Any) -> Any:
        return self._read(self._context.name_ref(*names, **version))

    def source(self, *names: str) -> Any:
        return self._read(self._context.name_source(*names))

    def _read(self, relation: Relation) -> Any:
        context, select = self._context, f"select * from {relation}"
        if relation.is_cte:
            node = next(
                n for n in context.ephemerals.values() if relation == context.relation_of(n)
            )
            select = compile_text(context.for_node(node), node.origin).sql
        return context.engine.connection.sql(select)


def compile(context: RunContext) -> Compiled:
    engine, origin = context.engine, context.node.origin
    names: dict[str, Any] = {"__name__": context.node.name}
    file = f"<{origin.label}>"
    try:
        with engine.worker.user_code():
            exec(builtins.compile(origin.text, file, "exec"), names)
            rows = names["model"](Dbt(context), engine.connection)
    except (Exception, SystemExit) as cause:
        engine.worker.check()
        frames = traceback.extract_tb(cause.__traceback__)
        line = next((frame.lineno for frame in reversed(frames) if frame.filename == file), None)
        error = cause if isinstance(cause, Error) else Error(f"{type(cause).__name__}: {cause}")
        raise error.at(origin, line) from None
    finally:
        engine.forget_catalog()
    if rows is None:
        raise Error("model() must return a relation or a frame.", origin=origin)
    name = engine.new_temp_relation("python").identifier
    return Compiled(f"select * from {engine.expose(name, rows)}", reads=context.reads)
