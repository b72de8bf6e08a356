"""The house style of generated SQL: lower case, indented by four, short things on one line."""

import re

from sqlglot import exp

from nbtools.dialects.tokens import tokenize

# Stands for a line break inside a string until the model is written, so that none is indented.
LINE_BREAK = "\1"

_WIDTH = 80
_SLOT_WIDTH = 18  # how much longer a table's name tends to be than its slot
_INDENT = "    "
_JINJA_MARK = re.compile(r"\{[{%#]")
_CONDITIONS = {"where", "having", "qualify"}
_LISTS = {"select", "select distinct", "group by", "order by"}


def tidy(tree: exp.Expr) -> str:
    text = _with_usual_negations(tree).sql(
        "duckdb", copy=False, pretty=True, pad=4, indent=4, max_text_width=72
    )
    names = {identifier.name for identifier in tree.find_all(exp.Identifier)}
    pieces, end = [], 0
    for token in tokenize(text, "duckdb"):
        if token.kind == "word" and token.text not in names:
            written = token.text.lower() + " " * (token.word == "EXISTS" and text[token.end] == "(")
        elif token.kind == "comment":
            written = " ".join(token.text.split())
        else:
            written = token.text.replace("\n", LINE_BREAK)
        pieces += [text[end : token.start], written]
        end = token.end
    return escape_jinja("\n".join(_compact("".join(pieces).split("\n"))))


def _with_usual_negations(tree: exp.Expr) -> exp.Expr:
    """A copy that says `a is not null`, where sqlglot would write `not a is null`."""
    tree = tree.copy()
    for negation in list(tree.find_all(exp.Not)):
        test = negation.this
        is_null_test = isinstance(test, exp.Is) and isinstance(test.expression, exp.Null)
        if is_null_test and not test.args.get("negate"):
            test.set("expression", exp.Var(this="not null"))
            negation.replace(test)
    return tree


def escape_jinja(text: str) -> str:
    return _JINJA_MARK.sub(r"{{ '\g<0>' }}", text)


def indented(text: str) -> str:
    return _INDENT + text.replace("\n", f"\n{_INDENT}")


def _compact(lines: list[str]) -> list[str]:
    """sqlglot gives every keyword and bracket a line. Pull up the blocks that need none."""
    done: list[str] = []
    start, carried = 0, ""
    while start < len(lines):
        end = start + 1
        while end < len(lines) and lines[end].startswith(_INDENT):
            end += 1
        head, carried = carried + lines[start], ""
        block = _compact([line.removeprefix(_INDENT) for line in lines[start + 1 : end]])
        items = [line for line in block if not line.startswith((" ", ")"))]
        one_line = head + " ".join(line.strip() for line in block)
        is_closed = head.endswith("(") and end < len(lines) and lines[end].startswith(")")
        if is_closed and items == block and _fits(one_line):
            carried = one_line
        elif (head in _CONDITIONS and len(items) == 1) or (head in _LISTS and len(block) == 1):
            done += [f"{head} {block[0]}", *block[1:]]
        elif head in _CONDITIONS and items == block and block:
            done += [f"{head} {block[0]}", *map(indented, block[1:])]
        else:
            done += [head, *map(indented, block)]
        start = end
    return done


def _fits(line: str) -> bool:
    return len(line) + line.count("\0") // 2 * _SLOT_WIDTH <= _WIDTH
