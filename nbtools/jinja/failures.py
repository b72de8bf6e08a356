"""Whatever goes wrong in a template, told as an error at the user's own line."""

import re
from collections.abc import Iterator
from types import FrameType

import jinja2

from nbtools.errors import Error, Origin, did_you_mean
from nbtools.jinja.functions import Return
from nbtools.jinja.macros import Macro
from nbtools.jinja.observer import Place
from nbtools.jinja.sandbox import Sandbox
from nbtools.jinja.scope import Scope
lazy from nbtools.jinja.context import Context

_UNDEFINED = re.compile(r"'(\w+)' is undefined")
_NOT_IN_PACKAGE = re.compile(r"'nbtools\.[\w.]*Package object' has no attribute '(\w+)'")
_OUR_CLASS = re.compile(r"'nbtools\.[\w.]*\.(\w+) object'")
_UNSENT = re.compile(r"'None' has no attribute '(table|data|response)'")
_MOST_PLACES = 4
_UNRUN_MACROS = "If it is a macro in a %%macros cell, run that cell first."
_UNGUARDED = (
    "A template is rendered twice: first to find its refs and config, when no query is sent,\n"
    "and then to run it. Use a query's result only inside {% if execute %} ... {% endif %}."
)


def compiled(environment: Sandbox, source: str, written: Origin | Macro) -> jinja2.Template:
    """`source` compiled. It stands for what was `written`, in which a syntax error is shown."""
    try:
        return environment.compiled(source)
    except (jinja2.TemplateSyntaxError, RecursionError, SyntaxError, MemoryError) as error:
        origin = written.origin if isinstance(written, Macro) else written
        if not isinstance(error, jinja2.TemplateSyntaxError):
            raise Error("Jinja's tags or brackets nest too deeply here.", origin=origin) from None
        if isinstance(written, Origin) and source != origin.text:
            compiled(environment, origin.text, origin)
        message = f"Jinja cannot read this: {error.message}"
        raise Error(message, origin=origin, line=origin.first_line + error.lineno - 1) from None


def frames_of(cause: BaseException) -> Iterator[tuple[FrameType, int]]:
    entry = cause.__traceback__
    while entry:
        yield entry.tb_frame, entry.tb_lineno
        entry = entry.tb_next


def explain(
    cause: Exception, places: list[Place], origin: Origin | None, context: Context
) -> Error:
    """The error at the outermost line that the user wrote, followed by the macros it went into."""
    own = list(dict.fromkeys(p for p in places if not (p.macro and p.macro.is_builtin)))
    error = cause if isinstance(cause, Error) else _reworded(cause, own, context)
    if error.origin is None and own:
        error.at(own[0].origin, own[0].line)
        trail = [
            f"In {macro.name if macro else 'a template'} ({inner.label}, line {line}):\n"
            + inner.quote(line)
            for inner, line, macro in own[1:][-_MOST_PLACES:]
        ]
        error.hint = "\n".join(filter(None, [*trail, error.hint]))
    return error.at(origin) if origin else error


def _reworded(cause: Exception, places: list[Place], context: Context) -> Error:
    said = str(cause)
    if isinstance(cause, Return):
        return Error("return() works only in a macro from a macros cell or file.")
    if isinstance(cause, RecursionError):
        return Error("Macros or vars refer to one another without end.")
    if isinstance(cause, jinja2.exceptions.SecurityError):
        return Error(f"Templates are sandboxed: {said}")
    if _UNSENT.fullmatch(said) and not context.name_execute:
        return Error("A query's result is used before there is one.", hint=_UNGUARDED)
    if found := _UNDEFINED.fullmatch(said):
        is_called = any(
            re.search(rf"\b{found[1]}\s*\(", place.origin.text) for place in places[-1:]
        )
        return undefined(found[1], context, is_called=is_called)
    if found := _NOT_IN_PACKAGE.fullmatch(said):
        text = places[-1].origin.text if places else ""
        package = next(iter(re.findall(rf"(\w+)\.{found[1]}\b", text)), "dbt")
        hint = did_you_mean(found[1], context.known_names(package))
        return Error(f"{package} has no macro named '{found[1]}'.", hint=hint)
    if isinstance(cause, jinja2.UndefinedError):
        return Error(_OUR_CLASS.sub(r"The \1", said) + ".")
    if isinstance(cause, TypeError) and said.startswith("macro "):
        return Error(f"The {said}.")
    return Error(f"{type(cause).__name__}: {said}")


def undefined(name: str, context: Context, *, is_called: bool = False) -> Error:
    in_utils = f"Did you mean 'dbt_utils.{name}'?" * (name in context.known_names("dbt_utils"))
    hint = in_utils or did_you_mean(name, context.known_names()) or _UNRUN_MACROS * is_called
    return Error(f"'{name}' is not defined.", hint=hint)


def missing_var(name: str, scope: Scope, package: str) -> Error:
    known = [*scope.invocation.vars, *(scope.setting("vars") or ())]
    return Error(
        f"var('{name}') has no value and no default.",
        hint=did_you_mean(str(name), map(str, known))
        or f"Give it one with --vars '{{{name}: ...}}', or under vars: in the project's settings.",
    )
