import pytest

from nbtools.errors import Error
from nbtools.sqlx import sandbox
from nbtools.sqlx.compiler import compile_files
from nbtools.sqlx.files import WorkspaceReader
from nbtools.sqlx.linker import link

TABLE = 'config { type: "table" }\n'
A = "definitions/a.sqlx"

FAULTS = {  # files, where the error points, and what it must say
    "undefined name": ({A: TABLE + "select 1,\n${reff('b')}"}, f"{A}, line 3", "'ref'"),
    "js block after the SQL": (
        {A: TABLE + "select ${x}\njs {\n  const x = 1;\n  null.y;\n}"},
        f"{A}, line 5",
        "TypeError",
    ),
    "syntax in a placeholder": ({A: TABLE + "select\n\n${1 +* 2}"}, f"{A}, line 4", "SyntaxError"),
    "empty placeholder": ({A: TABLE + "select\n${}"}, f"{A}, line 3", "SyntaxError"),
    "open placeholder": ({A: TABLE + "select\n${ref('a')\nfrom b"}, f"{A}, line 3", "never closed"),
    "open block": ({A: TABLE + "select 1\npre_operations {\nx"}, f"{A}, line 3", "never closed"),
    "thrown in an include": (
        {A: TABLE + "\nselect ${f.go()}", "includes/f.js": "exports.go = () => {\n  null.x;\n}"},
        "includes/f.js, line 2",
        f"Called from {A}, line 3",
    ),
    "built-in in an include": (
        {A: TABLE + "select ${f.go()}", "includes/f.js": "exports.go = () => ref('a')"},
        "includes/f.js, line 1",
        "ctx.ref()",
    ),
    "thrown text": ({A: TABLE + "js { throw 'no way' }\nselect 1"}, A, "no way"),
    "key on its own line": (
        {A: 'config {\n  type: "incremental",\n  uniqeKey: ["a"]\n}\nselect 1'},
        f"{A}, line 3",
        "'uniqueKey'",
    ),
    "key of another type": (
        {A: 'config { type: "table", uniqueKey: ["a"] }\nselect 1'},
        f"{A}, line 1",
        "for type 'incremental'",
    ),
    "text for a list": (
        {A: 'config { type: "table", tags: "a" }\nselect 1'},
        f"{A}, line 1",
        'tags: ["a"]',
    ),
    "config in the JavaScript API": (
        {"definitions/a.js": 'publish("a", "select 1");\npublish("b", {\n  shema: "x" })'},
        "definitions/a.js, line 3",
        "'schema'",
    ),
    "query that is not text": (
        {"definitions/a.js": '\npublish("a").query(() => 7)'},
        "definitions/a.js, line 2",
        "Expected SQL",
    ),
    "undeclared table": (
        {A: TABLE + 'select *\nfrom ${resolve("raw", "b")}'},
        f"{A}, line 3",
        'config { type: "declaration", schema: "raw", name: "b" }',
    ),
    "file name of a renamed table": (
        {A: TABLE + 'select * from ${ref("b")}', "definitions/b.sqlx": 'config { name: "c" }'},
        f"{A}, line 2",
        'write ref("c")',
    ),
    "path with brackets": (
        {"definitions/x (1):2/a.sqlx": TABLE + "\n${nope}"},
        "definitions/x (1):2/a.sqlx, line 3",
        "nope",
    ),
    "endless recursion": ({A: TABLE + "js { const f = () => f() }\n${f()}"}, A, "call stack"),
    "unknown setting": (
        {"workflow_settings.yaml": "defaultProject: p\ndefaultDatset: d\n"},
        "workflow_settings.yaml, line 2",
        "'defaultDataset'",
    ),
    "broken settings": ({"dataform.json": "{\n,}"}, "dataform.json, line 2", "not valid JSON"),
    "broken YAML that is required": (
        {A: TABLE + "${require('./b.yaml')}", "definitions/b.yaml": "a: 1\nb: c: d"},
        "definitions/b.yaml, line 2",
        "not valid YAML",
    ),
    "Node's modules": ({A: TABLE + "${require('fs')}"}, f"{A}, line 2", "Cannot find module 'fs'"),
    "file outside": (
        {"../outside.js": "", A: TABLE + "${require('../../outside.js')}"},
        f"{A}, line 2",
        "Cannot find module",
    ),
}


def actions_of(folder):
    read = WorkspaceReader(folder).read()
    return link(compile_files(read.files, read.settings))


def error_of(folder):
    with pytest.raises(Error) as caught:
        actions_of(folder)
    return str(caught.value)


@pytest.mark.parametrize(("files", "place", "words"), FAULTS.values(), ids=FAULTS)
def test_an_error_points_at_the_users_line(workspace, files, place, words):
    message = error_of(workspace(files))
    assert message.startswith(place)
    assert words in message


def test_the_faults_of_several_files_are_listed_together(workspace):
    message = error_of(workspace({A: TABLE + "${one}", "definitions/b.sqlx": TABLE + "${two}"}))
    assert "one is not defined" in message
    assert "two is not defined" in message


@pytest.mark.parametrize(
    "script", ["for (;;) { try { for (;;); } catch {} }", "/(a+)+$/.test('a'.repeat(60) + 'b')"]
)
def test_javascript_that_never_ends_is_stopped(workspace, monkeypatch, script):
    monkeypatch.setattr(sandbox, "SECONDS", 0.1)
    assert "more than 0.1 seconds" in error_of(workspace({A: f"js {{ {script} }}"}))


def test_javascript_that_fills_memory_is_stopped(workspace, monkeypatch):
    monkeypatch.setattr(sandbox, "MEGABYTES", 8)
    script = "const all = []; for (;;) all.push([all.length])"
    assert "more than 8 MB" in error_of(workspace({A: f"js {{ {script} }}"}))


def test_an_installed_package_can_be_required(workspace):
    files = {
        "package.json": '{"dependencies": {"@dataform/core": "3", "maker": "1"}}',
        "node_modules/maker/package.json": '{"main": "lib/make", "dependencies": {"one": "1"}}',
        "node_modules/maker/lib/make.js": 'module.exports = (n) => publish(n, require("one"))',
        "node_modules/maker/never_loaded.js": "import syntax from 'another age'",
        "node_modules/one/index.js": 'module.exports = "select 1"',
        "definitions/a.js": 'require("maker")("made")',
    }
    (action,) = actions_of(workspace(files))
    assert (action.target.name, action.full.statements[0].text) == ("made", "select 1")


def test_a_package_gets_its_own_copy_of_another(workspace):
    files = {
        "package.json": '{"dependencies": {"outer": "1", "inner": "2"}}',
        "node_modules/inner/index.js": "module.exports = 2",
        "node_modules/outer/index.js": "module.exports = require('./lib/deep')",
        "node_modules/outer/lib/deep.js": "module.exports = require('inner')",
        "node_modules/outer/node_modules/inner/index.js": "module.exports = 1",
        A: "${require('outer')} ${require('inner')}",
    }
    assert actions_of(workspace(files))[0].full.statements[0].text == "1 2"


def test_files_that_nothing_requires_cannot_stop_a_compilation(workspace):
    folder = workspace({A: "select 1", "definitions/b.yaml": ": [", "site/node_modules/c.js": ""})
    for name in ("definitions/notes.md", "site/sample.json", "site/node_modules/c.js"):
        (folder / name).write_text("é", encoding="utf-16")
    assert len(actions_of(folder)) == 1


def test_dates_in_yaml_reach_javascript_as_text(workspace):
    text = "${JSON.stringify(require('./days.yaml').asJson)}"
    [action] = actions_of(workspace({A: text, "definitions/days.yaml": "2024-01-01: [2024-01-02]"}))
    assert action.full.statements[0].text == '{"2024-01-01":["2024-01-02"]}'


def test_hidden_files_define_nothing(workspace):
    hidden = ["definitions/.ipynb_checkpoints/a-checkpoint.sqlx", "definitions/._a.sqlx"]
    folder = workspace({A: "select 1"} | dict.fromkeys([*hidden, "includes/._f.js"], "${"))
    assert [action.path for action in actions_of(folder)] == [A]
