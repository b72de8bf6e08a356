"""Run a workspace's JavaScript in QuickJS, which has no files, network or processes.

A sandbox lives for one compilation, on the thread that made it. Only bytecode is kept.
"""

import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import _quickjs as quickjs  # the package `quickjs` adds only a thread pool, which is slow to import

from nbtools.errors import Error, did_you_mean
from nbtools.sqlx.modules import BUILT_INS, Module, is_global

SECONDS = 5.0  # of processor time, for one file or one action
MEGABYTES = 256

_FRAME = re.compile(r"(<[0-9a-f]+>):(\d+):\d+\)?$", re.MULTILINE)
_WRAPPER = '(function (exports, require, module, __filename, __dirname) { "use strict"; %s\n})'


class LimitError(Error):
    """Time or memory ran out, so the sandbox is of no more use."""


class Sandbox:
    def __init__(self, modules: Mapping[str, Module]) -> None:
        self.modules = modules
        self._paths = {_name(path): path for path in modules}
        self._context = _limited_context()
        self._call = self._context.eval_bytecode(_built_ins())
        for path, module in modules.items():
            try:
                if module.sqlx:
                    bytecode = _bytecode(self._context, path, module.code)
                else:
                    bytecode = _shared_bytecode(path, module.code)
                self._call("register", path, self._context.eval_bytecode(bytecode))
            except (quickjs.JSException, ValueError, TypeError) as error:
                raise self._explain(str(error), path) from None

    def call(self, command: str, argument: Any, path: str = "") -> Any:
        """Run a command of builtins.js, on behalf of the file at `path`."""
        try:
            return json.loads(self._call(command, json.dumps(argument)))
        except (quickjs.JSException, UnicodeError, RecursionError) as error:
            raise self._explain(str(error), path) from None

    def line_in(self, path: str, stack: str) -> int | None:
        """The innermost line of that file in a JavaScript stack."""
        return next((line for file, line in self._frames(stack) if file == path), None)

    def _frames(self, stack: str) -> Iterator[tuple[str, int]]:
        for frame in _FRAME.finditer(stack):
            if path := self._paths.get(frame[1]):
                yield path, self.modules[path].user_line(int(frame[2]))

    def _explain(self, report: str, path: str) -> Error:
        message = re.split(r"\n +at ", report)[0].strip().removesuffix("\nundefined")
        message = message.removeprefix("Error: ").rstrip(".") + "."
        file, line = next(self._frames(report), (path, None))
        origin = self.modules[file].origin if file in self.modules else None
        if message == "InternalError: interrupted.":
            message = f"JavaScript ran for more than {SECONDS:g} seconds, and was stopped."
            return LimitError(message, origin=origin, line=line)
        # With no memory left for an error object, QuickJS throws null.
        if message in ("InternalError: out of memory.", "null."):
            message = f"JavaScript needed more than {MEGABYTES} MB, or threw null."
            return LimitError(message, origin=origin, line=line)
        hints = [self._hint(message, file)]
        if file != path and (caller := self.line_in(path, report)):
            calling = self.modules[path].origin
            hints += [f"Called from {calling.label}, line {caller}:", calling.quote(caller)]
        return Error(message, origin=origin, line=line, hint="\n".join(filter(None, hints)))

    def _hint(self, message: str, file: str) -> str:
        if "Cannot find module" in message:
            return (
                "Only the workspace's own UTF-8 files and its installed packages can be required."
            )
        missing = re.fullmatch(r"ReferenceError: (.+) is not defined\.", message)
        if not missing:
            return ""
        name = missing[1]
        includes = [Path(path).stem for path in self.modules if is_global(path)]
        if name in includes:
            return f'While includes load, they reach each other by require("includes/{name}").'
        if name in BUILT_INS:
            if file.endswith(".sqlx"):
                return f"{name}() works in SQL and in js blocks, but not in the config."
            return f"Outside SQLX it is ctx.{name}(): take ctx, or its result, as an argument."
        return did_you_mean(name, [*BUILT_INS, *includes, "dataform"])


def _name(path: str) -> str:
    """A file's name in a stack, where a path could be mistaken for what is around it."""
    return f"<{os.fsencode(path).hex()}>"


def _limited_context() -> quickjs.Context:
    context = quickjs.Context()
    context.set_time_limit(SECONDS)
    context.set_memory_limit(MEGABYTES << 20)
    return context


@cache
def _built_ins() -> bytes:
    source = Path(__file__).with_name("builtins.js").read_text(encoding="utf-8")
    return bytes(quickjs.Context().compile(source, "built-ins"))


@lru_cache(maxsize=4096)
def _shared_bytecode(path: str, code: str) -> bytes:
    """Every cell loads the includes again, so their bytecode is worth keeping."""
    return _bytecode(_limited_context(), path, code)


def _bytecode(context: quickjs.Context, path: str, code: str) -> bytes:
    """Code that does not parse becomes code that says so, if it is ever loaded."""
    name = _name(path)
    try:
        return bytes(context.compile(_WRAPPER % code, name))
    except quickjs.JSException as error:
        message = str(error).split("\n")[0].removeprefix("SyntaxError: ")
        frame = _FRAME.search(str(error))
        padding = "\n" * (int(frame[2]) - 1 if frame else 0)
        thrower = f"{padding}throw new SyntaxError({json.dumps(message)});"
        return bytes(context.compile(_WRAPPER % thrower, name))
