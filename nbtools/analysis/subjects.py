"""What a user's words name, alike for every command: a table or frame, and the parts of a key."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from nbtools.engines import sqltext
from nbtools.engines.base import Engine
from nbtools.engines.relation import Column, Relation
from nbtools.errors import Error, did_you_mean
from nbtools.inputs import frames
from nbtools.run.session import Session

type KeyParts = str | Iterable[str] | None


def find_table(engine: Engine, name: str) -> Relation | None:
    """The table or view of that very name, or else that spelled as [[database.]schema.]name."""
    parts = [part.strip('"`') for part in _split(name, ".")] if _is_balanced(name) else []
    places = [engine.temp_relation(name), engine.relation(name)]
    if 0 < len(parts) <= 3:
        places.append(engine.relation(*reversed(parts)))
    if len(parts) == 2:
        places.append(engine.relation(parts[1], database=parts[0]))
    return next(filter(None, map(engine.find, places)), None)


def locate(session: Session, name: str) -> Relation:
    """A table or view, or else a frame: as in SQL, the table wins."""
    engine = session.engine
    if found := find_table(engine, name):
        return found
    if session.is_frame(name):
        return session.expose(name)
    known = [*(node.name for node in session.graph), *(r.identifier for r in engine.relations())]
    raise Error(
        f"There is no model, table or frame named '{name}'.", hint=did_you_mean(name, known)
    )


def expose(engine: Engine, frame: Any) -> Relation:
    """A frame under a name of ours, for the rest of the command."""
    return engine.expose(engine.new_temp_relation("frame").identifier, frames.prepare(frame))


def key_parts(given: KeyParts, columns: Sequence[Column]) -> list[str]:
    """Names and expressions. Commas divide a text, unless all of it is a column's name."""
    if given is None:
        return []
    texts = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise Error(f"A key's fields are names or expressions, not {given!r}.")
    names = {column.name.lower() for column in columns}
    return [part for text in texts for part in ([text] if text.lower() in names else _fields(text))]


def _fields(text: str) -> Iterator[str]:
    if any(token.text == ";" for token in sqltext.tokens(text)):
        raise Error(f"A field is one expression, but {text!r} holds a semicolon.")
    if not _is_balanced(text):
        raise Error(f"A bracket or a quote is never closed in {text!r}.")
    return _split(text, ",")


def _is_balanced(text: str) -> bool:
    return len(text) + 1 in _separators(f"{text}\n,", ",")


def _split(text: str, separator: str) -> Iterator[str]:
    edges = list(_separators(text, separator))
    spans = zip([-1, *edges], [*edges, len(text)], strict=True)
    return filter(None, (text[start + 1 : end].strip() for start, end in spans))


def _separators(text: str, separator: str) -> Iterator[int]:
    """Where it stands outside brackets and quotes."""
    depth = 0
    for token in sqltext.tokens(text):
        depth += (token.text in "([{") - (token.text in ")]}")
        if token.text == separator and not depth:
            yield token.start


def not_built(name: str) -> Error:
    return Error(f"{name} has not been built.", hint=f"Build it first: %nb build -s +{name}")
