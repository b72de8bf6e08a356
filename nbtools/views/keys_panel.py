"""The widget in which a key is taken apart: its fields, its NULL rule and any values at all."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from nbtools.errors import Error
from nbtools.results.base import Heading, Table
from nbtools.results.keys import NULLS_AS_EMPTY, Key, Keys, Values
from nbtools.results.paging import PageRequest
from nbtools.views import base, keys
from nbtools.views.kit import Code, Line, View, code, muted, shortened, strong
from nbtools.views.kit.controls import (
    Button,
    Choice,
    Control,
    LiveRenderer,
    Panel,
    Search,
    Select,
    Toolbar,
    flag,
    position,
)

_LONGEST_OPTION = 70


class KeysPanel(Panel):
    style = """
        .nbt.live .fields{display:flex;flex-wrap:wrap;gap:6px;margin:8px 0;
          max-height:12em;overflow:auto}
        .nbt.live .fields>span{display:inline-flex;gap:1px}
        .nbt.live .fields .move{padding:0 6px}
        .nbt.live .fields button{max-width:28em}
        .nbt.live .typed{display:inline-flex;align-items:center;gap:4px;margin-right:8px}
        .nbt.live .typed input{width:11em}
    """

    def __init__(self, result: Keys) -> None:
        self._result = result
        self._benches = [_Bench(key, result) for key in result.keys]
        self._which = Choice("Key", {str(n): key.name for n, key in enumerate(result.keys)})

    def view(self) -> Iterator[View]:
        if len(self._benches) > 1:
            yield Toolbar(self._which)
        yield self._benches[int(self._which.value)].view()
        yield keys.unreadable(self._result)


class _Bench:
    """One key, as the user has changed it so far."""

    def __init__(self, key: Key, result: Keys) -> None:
        self._original = self._key = key
        self._fields = _FieldList(key.explorer.columns, self._names, self._try)
        self._nulls = _Switch(
            NULLS_AS_EMPTY,
            lambda: self._key.nulls_as_empty,
            lambda on: self._try(self._names(), on),
        )
        faults = [tab for tab in ("collisions", "duplicates") if getattr(key.counts, tab)]
        self._tabs = Choice("Show", {}, faults[0] if faults and result.row is None else "rows")
        self._table = base.paged(self._page)
        self._rows = _RowChoice(self._explain)
        self._typed = {column.name: _TypedValue(column.name) for column in key.explorer.columns}
        self._has_suggestions = result.suggestions is not None
        if result.row is not None:
            self._explain([step.text for step in key.row(result.row).fields])
        elif key.counts.rows:
            self._explain(self._page(PageRequest(limit=1)).rows[0])

    def view(self) -> Iterator[View]:
        key = self._key
        self._tabs.options = {
            "rows": "All rows",
            "duplicates": f"Duplicates {key.counts.duplicates:,}",
            "collisions": f"Collisions {key.counts.collisions:,}",
        }
        reset = Button("Reset", self._reset, enabled=key is not self._original)
        yield keys.heading(key)
        yield self._fields
        yield Code(key.call)
        yield Toolbar(self._suggestions(), [self._nulls, reset])
        yield keys.collisions(key) if key.counts.collisions else None
        yield self._table.showing((key, self._tabs.value), self._tabs)
        yield Toolbar(Line((strong("Step by step"), muted("  choose a row, or type"))), self._rows)
        yield Toolbar([self._typed[name] for name in self._names()])
        try:
            yield keys.steps(key.steps([self._typed[name].text for name in self._names()]))
        except Error as error:
            yield Line(error.message, "bad")
        yield keys.advice(key)
        yield keys.dispatches(key.dispatches)

    def _names(self) -> list[str]:
        return [field.name for field in self._key.fields]

    def _try(self, fields: Sequence[str], nulls_as_empty: bool | None = None) -> None:
        if not fields:
            raise Error("A key needs at least one field.")
        nulls = self._key.nulls_as_empty if nulls_as_empty is None else nulls_as_empty
        before, self._key = self._key, self._key.explorer.examine(fields, nulls)
        if not self._key.counts._asdict()[self._tabs.value]:
            self._tabs.value = "rows"
        if not set(self._key.fields) <= set(before.fields) and self._key.counts.rows:
            self._explain(self._page(PageRequest(limit=1)).rows[0])

    def _reset(self) -> None:
        self._key = self._original

    def _suggestions(self) -> View:
        if not self._has_suggestions:
            return Button("Suggest fields", partial(setattr, self, "_has_suggestions", True))
        found = self._key.explorer.unique_sets
        if not found.sets:
            return Line(keys.suggestions(found))
        choices = [Button(", ".join(names), partial(self._try, names)) for names in found.sets]
        return [Line(muted("Smallest unique sets")), choices]

    def _page(self, request: PageRequest) -> Table:
        key = self._key
        tabs = {
            "rows": key.rows,
            "duplicates": key.duplicate_rows,
            "collisions": key.colliding_rows,
        }
        page = tabs[self._tabs.value].page(request)
        self._rows.offer([row[: len(key.fields)] for row in page.rows])
        return page

    def _explain(self, row: Values) -> None:
        for name, value in zip(self._names(), row, strict=False):
            self._typed[name].text = value


class _FieldList(Control):
    """Every column as a tick box, with the key's own first, in their order."""

    def __init__(
        self,
        columns: Sequence[Heading],
        chosen: Callable[[], list[str]],
        choose: Callable[[Sequence[str]], None],
    ) -> None:
        super().__init__("Fields")
        self._names = [column.name for column in columns]
        self._chosen, self._choose = chosen, choose

    def draw(self, renderer: LiveRenderer) -> str:
        chosen, chips = self._chosen(), []
        for name in (*chosen, *(name for name in self._names if name not in chosen)):
            index, label, is_on = self._names.index(name), renderer.escape(name), name in chosen
            chip = (
                f'<button {renderer.target(self, f"tick {index}")} aria-label="{label}" '
                f'aria-pressed="{flag(is_on)}">{"✓" if is_on else "+"} {label}</button>'
            )
            if name in chosen[1:]:
                chip = (
                    f'<button class="move" {renderer.target(self, f"earlier {index}")} '
                    f'title="Move earlier" aria-label="Move {label} earlier">⇄</button>{chip}'
                )
            chips.append(f"<span>{chip}</span>")
        return f'<div class="fields" role="group" aria-label="Fields">{"".join(chips)}</div>'

    def receive(self, value: str) -> None:
        action, _, index = value.partition(" ")
        name, chosen = self._names[position(index, len(self._names))], self._chosen()
        if name not in chosen:
            chosen.append(name)
        elif action == "tick":
            chosen.remove(name)
        elif place := chosen.index(name):
            chosen.insert(place - 1, chosen.pop(place))
        self._choose(chosen)


class _Switch(Control):
    def __init__(self, label: str, is_on: Callable[[], bool], turn: Callable[[bool], None]) -> None:
        super().__init__(label)
        self._is_on, self._turn = is_on, turn

    def draw(self, renderer: LiveRenderer) -> str:
        state = flag(self._is_on())
        return (
            f'<button {renderer.target(self)} aria-pressed="{state}">'
            f"{renderer.escape(self.label)}: {state}</button>"
        )

    def receive(self, value: str) -> None:
        self._turn(not self._is_on())


class _RowChoice(Select):
    """The rows of the page on show. Choosing one hands over its values."""

    def __init__(self, choose: Callable[[Values], None]) -> None:
        super().__init__("Row to explain", {})
        self._choose = choose
        self.offer([])

    def offer(self, rows: Sequence[Values]) -> None:
        self._rows = rows
        texts = (" | ".join("NULL" if v is None else v or "''" for v in row) for row in rows)
        self.options = {"": "A row of this page…"}
        self.options |= {str(n): shortened(text, _LONGEST_OPTION) for n, text in enumerate(texts)}

    def receive(self, value: str) -> None:
        if index := position(value, len(self.options)):
            self._choose(self._rows[index - 1])


class _TypedValue(Control):
    """A field's value: any text, or NULL."""

    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is NULL")
        self._name, self._box = name, Search(f"Value of {name}")
        self._null_at: str | None = ""  # the box's text when NULL was chosen; typing ends it

    @property
    def text(self) -> str | None:
        return None if self._null_at == self._box.value else self._box.value

    @text.setter
    def text(self, value: str | None) -> None:
        self._box.value, self._null_at = value or "", "" if value is None else None

    def draw(self, renderer: LiveRenderer) -> str:
        if self.text is not None:
            self._null_at = None
        null = (
            f'<button {renderer.target(self)} aria-label="{renderer.escape(self.label)}" '
            f'aria-pressed="{flag(self.text is None)}">NULL</button>'
        )
        name = renderer.inline(code(shortened(self._name)))
        return f'<span class="typed">{name}{renderer.view(self._box)}{null}</span>'

    def receive(self, value: str) -> None:
        self.text = "" if self.text is None else None
