import random

import pytest

from nbtools.errors import Error, Origin
from nbtools.sqlx import lexer
from nbtools.sqlx.compiler import compile_files
from nbtools.sqlx.settings import Settings

PIECES = {  # what is written, and the SQL that it must become
    "select a": "select a",
    "\n": "\n",
    "`a.b` \\d $5 {x}": "`a.b` \\d $5 {x}",
    "é🐈": "é🐈",
    "'it\\'s ${1 + 1} --- }'": "'it\\'s 2 --- }'",
    '"a ${"b"} js { c"': '"a b js { c"',
    "'''a'\n---\n${3}'''": "'''a'\n---\n3'''",
    "-- it's ${no} config {\n": "-- it's ${no} config {\n",
    "-- '\\n' C:\\users\n": "-- '\\n' C:\\users\n",
    '/* "\n---\n${no} */': '/* "\n---\n${no} */',
    "${'}' + \"{\"}": "}{",
    "${`a${`}`}\\``}": "a}`",
    "${'a\\nb'}": "a\nb",
    "${\n{ a: 4 }.a // }\n}": "4",
    "${'a}'.replace(/[}'/]/, '') /* } */}": "a",
    "${'🐈'[0]}": "\ufffd",
    "${8 / 2 / 2}": "2",
    "js { { const text = '}'; }\n}": "",
}
NOISE = [*"'\"`{}\\/\n\r $-*#a;\0", "${", "---", "/*", "*/", "'''", "js {", "config {"]
NOISE += ["pre_operations {", 'input "a" {', "ref(", ")", "return "]


def compile_one(text):
    return compile_files({"definitions/a.sqlx": Origin("a", text)}, Settings({}))


def test_any_mix_of_pieces_gives_the_sql_of_each_and_knows_its_source():
    rng = random.Random(6)
    for _ in range(400):
        statements = [rng.choices(list(PIECES), k=rng.randint(0, 8)) for _ in range(3)]
        text = "\n---\n".join(" ".join(pieces) + "\nlast" for pieces in statements)
        (action,) = compile_one(text)
        got = action.full.statements
        wanted = [" ".join(map(PIECES.get, pieces)) + "\nlast" for pieces in statements]
        assert [sql.text.strip() for sql in got] == [sql.strip() for sql in wanted], text
        for sql in got:
            assert text.startswith("last", sql.source_of(sql.text.index("last"))), text


def test_noise_compiles_or_gets_an_error_inside_the_file():
    rng = random.Random(7)
    refused = 0
    for _ in range(2000):
        text = "".join(rng.choices(NOISE, k=rng.randint(1, 14)))
        try:
            compile_one(text)
        except Error as error:
            refused += 1
            assert error.origin.label == "a", text
            assert (error.line or 1) <= 1 + text.count("\n"), text
    assert 200 < refused < 1800


@pytest.mark.parametrize("unit", ["/* ", " ", "${`", "${(/[", "${'\\'", "js {{", 'input "a", '])
def test_long_repetition_needs_no_recursion_or_backtracking(unit):
    text = unit * 50_000
    try:
        file = lexer.lex(Origin("a", text))
    except Error as error:
        assert "never closed" in error.message
    else:
        assert file.sections[0].statements == [[lexer.Text(text, 1, 0)]]


def test_a_file_past_the_limit_is_refused():
    with pytest.raises(Error, match="characters long at most"):
        lexer.lex(Origin("a", " " * (lexer.MAX_CHARACTERS + 1)))
