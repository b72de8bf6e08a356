"""The names that a template sees, and the rendering of templates and macros against them."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import FrameType, SimpleNamespace
from typing import Any, ClassVar

import jinja2

from nbtools.errors import Error, Origin, scrub
from nbtools.jinja import failures, sandbox
from nbtools.jinja.functions import FUNCTIONS, Exceptions, Return
from nbtools.jinja.macros import Macro
from nbtools.jinja.observer import Observer, Place
from nbtools.jinja.scope import NOT_SET, Scope
from nbtools.jinja.template import Rendered, Template

_HAS_JINJA = re.compile(r"\{[{%#]")
_STEPS_A_CALL = 10
_METADATA_PREFIX = "DBT_ENV_CUSTOM_ENV_"
_FLAGS = dict.fromkeys(("FULL_REFRESH", "EMPTY", "STORE_FAILURES", "WARN_ERROR", "DEBUG"), False)


class Context:
    """What YAML and profiles see. Each `name_X` attribute is the template name `X`."""

    environment: ClassVar[sandbox.Sandbox] = sandbox.MACROS
    has_macros: ClassVar[bool] = False
    sees_project_vars = True  # dbt_project.yml does not see its own
    name_execute = False

    def __init__(
        self, scope: Scope, package: str | None = None, observer: Observer | None = None
    ) -> None:
        self.scope, self.package, self.observer = scope, package or scope.root, observer
        self.names: dict[str, Any] = {}  # those looked up so far; put overrides here
        self.overridden_macros: Mapping[str, Any] = {}  # results by "name" or "package.name"
        self.vars: Mapping[str, Any] = {}  # over the project's and the command's
        self.env_vars: Mapping[str, str] = {}
        self.reads: set[str] = set()
        self.messages: list[str] = []
        self._bodies: dict[str, Callable[..., Any]] = {}
        self._sources: dict[jinja2.Template, Template | Macro | Origin] = {}
        self._depth = self._steps = 0
        if observer:
            observer.places = self.places

    # Rendering

    def render(self, origin: Origin) -> Rendered:
        template = Template(origin)

        def run() -> Rendered:
            compiled = failures.compiled(self.environment, template.skeleton, origin)
            chunks = list(self._start(compiled, template, _lifted=template.lifted)[0])
            return Rendered(origin, chunks, sandbox.Sandbox.concat(chunks))

        return self._guarded(run, origin)

    def value(self, value: Any, origin: Origin) -> Any:
        """YAML with each string rendered. A lone expression keeps its type, as in dbt."""
        if isinstance(value, Mapping):
            return {key: self.value(item, origin) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item, origin) for item in value]
        if not isinstance(value, str) or not _HAS_JINJA.search(value):
            return value
        inside = origin.part(value)

        def run() -> Any:
            compiled = failures.compiled(sandbox.NATIVE, value, inside)
            chunks = list(self._start(compiled, inside)[0])
            if len(chunks) == 1 and isinstance(chunks[0], sandbox.Kept):
                kept = chunks[0].value
                return "" if isinstance(kept, jinja2.Undefined) else kept
            return sandbox.Sandbox.concat(chunks)

        return self._guarded(run, inside)

    def call(self, macro: Macro, /, *args: Any, **kwargs: Any) -> Any:
        """Call a macro from Python."""
        return self._guarded(lambda: self.invoke(macro, args, kwargs), None)

    def invoke(self, macro: Macro, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        for name in (macro.name, str(macro)) if self.overridden_macros else ():
            if name in self.overridden_macros:
                return self.overridden_macros[name]
        self.spend(_STEPS_A_CALL)
        if self._depth >= sandbox.DEEPEST_CALLS:
            raise Error(
                f"Macros call one another more than {sandbox.DEEPEST_CALLS} deep, in {macro.name}.",
                hint="Does its recursion ever end?",
            )

        def call() -> Any:
            self._depth += 1
            try:
                return self._body(macro)(*args, **kwargs)
            except Return as returned:
                return returned.value
            finally:
                self._depth -= 1

        return self.observer.macro(macro, args, kwargs, call) if self.observer else call()

    def _body(self, macro: Macro) -> Callable[..., Any]:
        if (body := self._bodies.get(str(macro))) is None:
            compiled = failures.compiled(sandbox.MACROS, macro.source, macro)
            output, context = self._start(compiled, macro)
            list(output)
            body = self._bodies[str(macro)] = context.vars["_body"]
            body.name = macro.name
        return body

    def _start(
        self, compiled: jinja2.Template, source: Template | Macro | Origin, **own: Any
    ) -> tuple[Iterator[str], jinja2.runtime.Context]:
        self._sources[compiled] = source
        context = jinja2.runtime.Context(compiled.environment, self, None, {})  # type: ignore[arg-type]
        context.vars.update(own)
        return compiled.root_render_func(context), context

    def _guarded[T](self, run: Callable[[], T], origin: Origin | None) -> T:
        token = sandbox.rendering.set(self)
        try:
            return run()
        except Exception as cause:
            if token.old_value is self:  # the outermost call sees the whole chain of lines
                raise
            places = self._places(failures.frames_of(cause))
            raise failures.explain(cause, places, origin, self) from None
        finally:
            sandbox.rendering.reset(token)

    # What the sandbox and error messages ask

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > sandbox.MOST_STEPS:
            raise Error(
                f"Loops and macro calls here pass the limit of {sandbox.MOST_STEPS:,} steps."
            )

    def printed_undefined(self, name: str) -> None:
        """Only a model's own text is watched for this."""

    def places(self) -> list[Place]:
        """The lines being rendered now, the outermost first."""
        frame: FrameType | None = sys._getframe()
        frames = []
        while frame:
            frames.append((frame, frame.f_lineno))
            frame = frame.f_back
        return self._places(reversed(frames))

    def _places(self, frames: Iterable[tuple[FrameType, int]]) -> list[Place]:
        places = []
        for frame, python_line in frames:
            compiled = frame.f_globals.get("__jinja_template__")
            if compiled is None or (source := self._sources.get(compiled)) is None:
                continue
            line = compiled.get_corresponding_lineno(python_line)
            if isinstance(source, Template):
                places.append(Place(source.origin, source.line(line)))
            elif isinstance(source, Macro):
                origin = source.origin
                places.append(Place(origin, origin.first_line + line - 1, source))
            else:
                places.append(Place(source, source.first_line + line - 1))
        return places

    # Looking names up

    def __contains__(self, name: str) -> bool:
        if name not in self.names and (found := self._resolve(name)) is not NOT_SET:
            self.names[name] = found
        return name in self.names

    def __getitem__(self, name: str) -> Any:
        return self.names[name]

    def _resolve(self, name: str) -> Any:
        if not self.has_macros:
            return self.builtin(name)
        # The built-in macros are read from disk only for a name that nothing else explains.
        if macro := self.macro(name, [self.package, self.scope.root]):
            return BoundMacro(self, macro)
        if (found := self.builtin(name)) is not NOT_SET:
            return found
        if self.scope.macros.has_package(name):
            return Package(self, name)
        macro = self.macro(name, ["dbt"])
        return BoundMacro(self, macro) if macro else NOT_SET

    def builtin(self, name: str) -> Any:
        if hasattr(type(self), f"name_{name}"):
            return getattr(self, f"name_{name}")
        return FUNCTIONS.get(name, NOT_SET)

    def macro(self, name: str, packages: Iterable[str] | None = None) -> Macro | None:
        """The macro that a bare or dotted name means, or the first of that name in `packages`."""
        package, _, name = name.rpartition(".")
        self.reads.add(f"macro:{name}")
        for one in [package] if package else packages or (self.package, self.scope.root, "dbt"):
            if macro := self.scope.macros.get(one, name):
                return macro
        return None

    def known_names(self, package: str | None = None) -> list[str]:
        library = self.scope.macros
        if package:
            return [macro.name for macro in library.of(package)]
        own = [name.removeprefix("name_") for name in dir(self) if name.startswith("name_")]
        macros = [m.name for one in (self.package, self.scope.root, "dbt") for m in library.of(one)]
        return [*own, *FUNCTIONS, *macros, *library.packages]

    # The names

    def lookup_var(self, name: str) -> Any:
        self.reads.add(f"var:{name}")
        if not self.sees_project_vars:
            return self.scope.invocation.vars.get(name, NOT_SET)
        return self.vars[name] if name in self.vars else self.scope.var(name, self.package)

    def missing_var(self, name: str) -> Any:
        raise failures.missing_var(name, self.scope, self.package)

    @property
    def name_var(self) -> Var:
        return Var(self)

    def name_env_var(self, var: str, default: Any = None) -> Any:
        self.reads.add(f"env:{var}")
        value = self.env_vars.get(var, os.environ.get(var, default))
        if value is None:
            raise Error(f"The environment variable {var} is not set, and has no default here.")
        return value

    def name_log(self, msg: Any, info: bool = False) -> str:
        if info:
            self.messages.append(scrub(str(msg)))
        return ""

    def name_print(self, msg: Any) -> str:
        return self.name_log(msg, info=True)

    def name_doc(self, *names: str) -> str:
        self.reads.add(f"doc:{names[-1]}")
        if names[-1] not in self.scope.docs:
            raise Error(f"doc('{names[-1]}') names no docs block.")
        return str(self.name_render(self.scope.docs[names[-1]])).strip()

    def name_render(self, string: Any) -> Any:
        if isinstance(string, str) and _HAS_JINJA.search(string):
            return self.render(Origin("A rendered string", string)).sql
        return string

    @property
    def name_exceptions(self) -> Exceptions:
        return Exceptions(self._warn)

    def _warn(self, message: str) -> None:
        is_strict = self.scope.invocation.flags.get("WARN_ERROR") or self.scope.flag("warn_error")
        if is_strict and self.name_execute:
            raise Error(message, hint="Under --warn-error, a warning fails its node.")
        self.messages.append(f"Warning: {message}")

    @property
    def name_target(self) -> Mapping[str, Any]:
        return dict(self.scope.target)

    @property
    def name_flags(self) -> SimpleNamespace:
        invocation = self.scope.invocation
        return SimpleNamespace(**{**_FLAGS, **invocation.flags, "WHICH": invocation.which})

    @property
    def name_invocation_args_dict(self) -> dict[str, Any]:
        flags = {name.lower(): value for name, value in vars(self.name_flags).items()}
        return {**flags, "vars": dict(self.scope.invocation.vars)}

    @property
    def name_builtins(self) -> Names:
        return Names(self.builtin)

    @property
    def name_dbt_metadata_envs(self) -> dict[str, str]:
        ours = (name for name in os.environ if name.startswith(_METADATA_PREFIX))
        return {name.removeprefix(_METADATA_PREFIX): os.environ[name] for name in ours}

    name_invocation_id = property(lambda self: self.scope.invocation.id)
    name_run_started_at = property(lambda self: self.scope.invocation.started_at)
    name_project_name = property(lambda self: self.scope.root)
    name_context = property(lambda self: Names(self._resolve))


class BoundMacro(sandbox.Direct):
    def __init__(self, context: Context, macro: Macro) -> None:
        self._context, self._macro = context, macro

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._context.invoke(self._macro, args, kwargs)


class Names:
    """Names that a template reaches by attribute, by key or with `get`."""

    def __init__(self, look_up: Callable[[str], Any]) -> None:
        self._look_up = look_up

    def __getitem__(self, name: str) -> Any:
        if (found := self._look_up(name)) is NOT_SET:
            raise KeyError(name)
        return found

    def __contains__(self, name: str) -> bool:
        return self._look_up(name) is not NOT_SET

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default


class Package(Names):
    def __init__(self, context: Context, package: str) -> None:
        self._context, self._package = context, package

    def _look_up(self, name: str) -> Any:
        if macro := self._context.macro(str(name), [self._package]):
            return BoundMacro(self._context, macro)
        # Some of dbt's macros, such as run_query, are Python here.
        return self._context.builtin(name) if self._package == "dbt" else NOT_SET


class Var:
    def __init__(self, context: Context) -> None:
        self._context = context

    def __call__(self, var_name: str, default: Any = NOT_SET) -> Any:
        value = self._context.lookup_var(var_name)
        if value is NOT_SET:
            return self._context.missing_var(var_name) if default is NOT_SET else default
        return self._context.name_render(value)

    def has_var(self, var_name: str) -> bool:
        return self._context.lookup_var(var_name) is not NOT_SET
