"""Macros as their authors wrote them, and which one a name means."""

import re
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from nbtools.errors import Error, Origin
from nbtools.jinja.scan import Tag, tags

BUILTIN_PACKAGES = ("dbt", "dbt_utils")
_BLOCK_EDGE = re.compile(
    r"\{%[-+]?\s*(end)?(macro|test|data_test|materialization|snapshot|docs)\b\s*([\w-]*)"
)
_ADAPTER = re.compile(r"""\badapter\s*=\s*['"](\w+)""")


class Block(NamedTuple):
    """A top-level block, such as `{% macro name(...) %}...{% endmacro %}`."""

    kind: str
    name: str
    origin: Origin
    opener: Tag
    closer: Tag

    @property
    def whole(self) -> Origin:
        return self._between(self.opener.start, self.closer.end)

    @property
    def body(self) -> Origin:
        return self._between(self.opener.end, self.closer.start)

    def _between(self, start: int, end: int) -> Origin:
        return Origin(self.origin.label, self.origin.text[start:end], self.origin.line_at(start))


def blocks(origin: Origin) -> Iterator[Block]:
    opened: list[tuple[re.Match[str], Tag]] = []
    for tag in tags(origin):
        edge = _BLOCK_EDGE.match(origin.text, tag.start) if tag.kind == "%" else None
        if edge and not edge[1]:
            opened.append((edge, tag))
        elif edge:
            if not opened or opened[-1][0][2] != edge[2]:
                message = f"{{% end{edge[2]} %}} closes no {{% {edge[2]} %}}."
                raise Error(message, origin=origin, line=origin.line_at(tag.start))
            first, opener = opened.pop()
            if not opened:
                yield Block(first[2], first[3], origin, opener, tag)
    if opened:
        first, opener = opened[0]
        message = f"{{% {first[2]} {first[3]} %}} is never closed by {{% end{first[2]} %}}."
        raise Error(message, origin=origin, line=origin.line_at(opener.start))


@dataclass(frozen=True)
class Macro:
    name: str  # a generic test's is test_NAME; a materialization's, materialization_NAME_ADAPTER
    package: str
    block: Block
    is_builtin: bool = False

    @property
    def origin(self) -> Origin:
        return self.block.whole

    @cached_property
    def source(self) -> str:
        """The block as a Jinja macro named `_body`, so that recursion goes through the context."""
        text, (_, _, _, opener, closer) = self.block.origin.text, self.block
        head = text[opener.start : opener.end]
        if self.block.kind == "materialization":
            head = "{% macro _body()" + "\n" * head.count("\n") + "%}"
        else:
            head = _BLOCK_EDGE.sub(
                lambda edge: "{% macro _body" + "\n" * edge[0].count("\n"), head, 1
            )
        tail = "{%- endmacro %}" if text[closer.start + 2] == "-" else "{% endmacro %}"
        return head + text[opener.end : closer.start] + tail

    def __str__(self) -> str:
        return f"{self.package}.{self.name}"


def read_macros(origin: Origin, package: str, *, is_builtin: bool = False) -> Iterator[Macro]:
    for block in blocks(origin):
        name = block.name
        if block.kind in ("snapshot", "docs"):
            continue
        if not name.isidentifier():
            line = origin.line_at(block.opener.start)
            raise Error(f"'{name}' cannot be the name of a {block.kind}.", origin=origin, line=line)
        if block.kind == "materialization":
            adapter = _ADAPTER.search(origin.text, block.opener.start, block.opener.end)
            name = f"materialization_{name}_{adapter[1] if adapter else 'default'}"
        elif block.kind != "macro":
            name = f"test_{name}"
        yield Macro(name, package, block, is_builtin)


@cache
def builtin_macros(package: str) -> dict[str, Macro]:
    files = sorted((Path(__file__).parent / "builtin" / package).glob("*.sql"))
    origins = (Origin(f"{package}/{file.name}", file.read_text("utf-8")) for file in files)
    return {
        macro.name: macro
        for origin in origins
        for macro in read_macros(origin, package, is_builtin=True)
    }


class Library:
    """The macros of a project and its packages. Of two with one name, the later is used."""

    def __init__(self) -> None:
        self.by_owner: dict[Hashable, list[Macro]] = {}
        self._packages: dict[str, dict[str, list[Macro]]] = {}

    def put(self, owner: Hashable, macros: Iterable[Macro]) -> set[str]:
        """Replace one cell's or file's macros; returns the names that this touched."""
        old, new = self.by_owner.pop(owner, []), list(macros)
        for macro in old:
            self._packages[macro.package][macro.name].remove(macro)
        for macro in new:
            self._packages.setdefault(macro.package, {}).setdefault(macro.name, []).append(macro)
        if new:
            self.by_owner[owner] = new
        return {macro.name for macro in (*old, *new)}

    def has_package(self, package: str) -> bool:
        return package in self._packages or package in BUILTIN_PACKAGES

    def get(self, package: str, name: str) -> Macro | None:
        """An installed package stands in for the whole built-in one of its name."""
        if package in self._packages:
            versions = self._packages[package].get(name)
            return versions[-1] if versions else None
        return builtin_macros(package).get(name) if package in BUILTIN_PACKAGES else None

    def of(self, package: str) -> list[Macro]:
        if package in self._packages:
            return [versions[-1] for versions in self._packages[package].values() if versions]
        return list(builtin_macros(package).values()) if package in BUILTIN_PACKAGES else []

    def written(self, name: str) -> list[Macro]:
        """The macros of this name that are not built in."""
        return [names[name][-1] for names in self._packages.values() if names.get(name)]

    @property
    def packages(self) -> list[str]:
        return list(dict.fromkeys([*self._packages, *BUILTIN_PACKAGES]))
