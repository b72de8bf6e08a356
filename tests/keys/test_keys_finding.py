"""The finding `key-collision`, on the run that causes it."""

import hashlib

import pytest

import nbtools

KEY = "{{ dbt_utils.generate_surrogate_key(['a', 'b']) }} as k"
KEYED = "materialized='incremental', unique_key='k'"
pytestmark = pytest.mark.usefixtures("either_record")


def add(project, *rows):
    project.connection.execute("create table if not exists t (a text, b text, n int)")
    project.connection.executemany("insert into t values (?, ?, ?)", rows)


def define(project, config, columns="a, b, n"):
    project.model(
        "m",
        f"{{{{ config({config}) }}}} select {KEY}, {columns} from t"
        " {% if is_incremental() %} where n > (select max(n) from {{ this }}) {% endif %}",
    )


def collisions(results):
    return [finding for finding in results[0].findings if finding.code == "key-collision"]


@pytest.mark.parametrize("config", ["", "materialized='table'", KEYED])
@pytest.mark.parametrize("columns", ["a, b, n", "n"])
def test_a_moved_hyphen_gives_dbts_hash_and_a_finding(project, config, columns):
    add(project, ("x-", "y", 1), ("x", "-y", 2), ("p", "q", 3))
    define(project, config, columns)
    [finding] = collisions(project.run())
    digest = hashlib.md5(b"x--y").hexdigest()
    assert finding.rows.rows == (("x", "-y", digest), ("x-", "y", digest))
    assert list(project.query("from m where n < 3")["k"]) == [digest, digest]


@pytest.mark.parametrize("strategy", ["merge", "delete+insert", "append"])
@pytest.mark.parametrize("columns", ["a, b, n", "n"])
def test_a_later_batch_collides_with_a_stored_row(project, strategy, columns):
    add(project, ("x-", "y", 1))
    define(project, f"{KEYED}, incremental_strategy='{strategy}'", columns)
    assert not collisions(project.run())
    add(project, ("x", "-y", 2))
    assert collisions(project.run())


def test_the_stored_row_need_not_be_in_the_source_any_more(project):
    add(project, ("x-", "y", 1))
    define(project, KEYED)
    project.run()
    project.connection.execute("update t set a = 'x', b = '-y', n = 2")
    assert collisions(project.run())


def test_a_merge_that_fails_on_a_collision_says_so(project):
    add(project, ("x-", "y", 1))
    define(project, f"{KEYED}, incremental_strategy='merge'")
    project.run()
    add(project, ("x-", "y", 2), ("x", "-y", 3))
    with pytest.raises(nbtools.Error, match="key-collision"):
        project.run()


def test_duplicates_and_updates_are_not_collisions(project):
    add(project, ("x-", "y", 1), ("x-", "y", 2))
    define(project, KEYED, "a || n as a, b, n")  # a column named like an input, which it is not
    assert not collisions(project.run())
    add(project, ("x-", "y", 3))
    assert not collisions(project.run())


@pytest.mark.parametrize("materialized", ["table", "incremental"])
def test_a_unique_key_is_checked_over_all_rows(project, materialized):
    project.connection.execute(
        "create table t as select i::text a, 'b' b, i n from range(120000) r(i)"
    )
    add(project, ("x-", "y", 1), ("x", "-y", 2))
    define(project, f"materialized='{materialized}', unique_key='k'")
    assert collisions(project.run())
