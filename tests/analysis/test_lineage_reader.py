import pytest
import sqlglot

from nbtools.analysis.lineage import reader
from nbtools.analysis.lineage.values import ColumnId, Query, Unreadable, Value, reachable

TABLES = {"t": "k a b", "u": "k c", "j": "s l p"}


def read(sql):
    def table(node):
        names = TABLES[node.name].split()
        return Query([Value(name, stored=ColumnId(node.name, name)) for name in names])

    return reader.read(sqlglot.parse_one(sql, read="duckdb"), sql, table)


def roots(values):
    found = reachable(values, lambda value: value.inputs)
    return " ".join(sorted({".".join(value.stored) for value in found if value.stored}))


COLUMNS = {
    "select a + b as x, 1 as y, count(*) n from t": {"x": "t.a t.b", "y": "", "n": ""},
    "select * exclude (k) replace (a + b as a) rename (b as z) from t": {
        "a": "t.a t.b",
        "z": "t.b",
    },
    "from t join u using (k)": {"k": "t.k", "a": "t.a", "b": "t.b", "c": "u.c"},
    "select k from t right join u using (k)": {"k": "u.k"},
    "select k, u.k as uk from t natural full join u": {"k": "t.k u.k", "uk": "u.k"},
    "from u semi join t using (k)": {"k": "u.k", "c": "u.c"},
    "select u.* from (t join u on a = c)": {"k": "u.k", "c": "u.c"},
    "with q(x) as (select a, b from t), t as (from q) from t": {"x": "t.a", "b": "t.b"},
    "with broken as (select nope from t) select a from t": {"a": "t.a"},
    "select a from t union all (select c from u)": {"a": "t.a u.c"},
    "select a, k from t union by name from u": {"a": "t.a", "k": "t.k u.k", "c": "u.c"},
    "select a from t except select c from u": {"a": "t.a"},
    "select a + 1 as x, x * b as y from t": {"x": "t.a", "y": "t.a t.b"},
    "select b as a, a as y from t": {"a": "t.b", "y": "t.a"},
    "select sum(a) over w as x from t window w as (partition by k)": {"x": "t.a t.k"},
    "select (select max(c) + a from u where u.k = t.k) as x from t": {"x": "t.a u.c"},
    "select exists (from u where c = a) as x from t": {"x": ""},
    "select s.f as x, j.s.g.h as y, p.lower() as z from j": {"x": "j.s", "y": "j.s", "z": "j.p"},
    "select list_transform(l, s -> s.f + p) as x from j": {"x": "j.l j.p"},
    "select [l + 1 for l in l] as x, {'s': p} as y from j": {"x": "j.l", "y": "j.p"},
    "select coalesce(p -> 'a', '1') as x from j": {"x": "j.p"},
    "select e from j, unnest(l) as x(e)": {"e": "j.l"},
    "select x from t, lateral (select a + 1 as x)": {"x": "t.a"},
    "select columns('a|b') + k from t": {"a": "t.a t.k", "b": "t.b t.k"},
    "select coalesce(*columns(*)) as x, to_json(u) as y from u": {"x": "u.c u.k", "y": "u.c u.k"},
    'select "T".A as x, main.T.b as y from t': {"x": "t.a", "y": "t.b"},
    "from (values (1, 2)) v(x, y), range(3)": {"x": "", "y": "", "range": ""},
    "with recursive r(x, y) as (select a, b from t union all select y, 0 from r) from r": {
        "x": "t.a t.b",
        "y": "t.b",
    },
    "from t pivot (sum(a) for b in ('x'))": {"k": "t.k", "x": "t.a t.b"},
    "pivot t on b in ('x') using sum(a) as s": {"k": "t.k", "x_s": "t.a t.b"},
    "select e.value from j, json_each(p) e": {"value": "j.p"},
    "unpivot t on a, b into name n value v": {"k": "t.k", "n": "", "v": "t.a t.b"},
    "from t unpivot (v for n in (a, b))": {"k": "t.k", "n": "", "v": "t.a t.b"},
}


@pytest.mark.parametrize(("sql", "expected"), COLUMNS.items())
def test_each_column_is_followed_to_its_tables(sql, expected):
    columns = read(sql).columns
    assert [(value.name, roots([value])) for value in columns] == list(expected.items())


CONDITIONS = {
    "select a from t join u on t.k = u.k where b > 0": {"join": "t.k u.k", "filter": "t.b"},
    "select k, sum(a) from t group by all": {"group": "t.k"},
    "select k + 1, sum(a) as s from t group by 1 having s > 0": {"group": "t.k", "filter": "t.a"},
    "select a from t where k in (select c from u)": {"filter": "t.k u.c"},
    "select a from t qualify row_number() over (order by b) = 1": {"filter": "t.b"},
    "select distinct on (k) a from t order by b": {"group": "t.k", "order": "t.b"},
    "with unused as (from u where c = 1) select a from t": {},
}


@pytest.mark.parametrize(("sql", "expected"), CONDITIONS.items())
def test_conditions_are_kept_apart(sql, expected):
    found = {}
    for query in reachable([read(sql)], lambda query: query.reads):
        for role, value in query.conditions:
            found.setdefault(role, []).append(value)
    assert {role: roots(values) for role, values in found.items()} == expected


@pytest.mark.parametrize(
    "sql",
    [
        "pivot t on a using sum(b)",
        "select s.* from j",
        "select * like 'a%' from t",
        "select columns(c -> c like 'a%') from t",
        "select a from t union all from u",
    ],
)
def test_what_cannot_be_followed_is_not_guessed(sql):
    with pytest.raises(Unreadable):
        read(sql)


@pytest.mark.parametrize("item", ["#1", "nope", "(from (pivot t on a using sum(b)))"])
def test_one_unknown_column_leaves_the_others_known(item):
    unknown, known = read(f"select {item} as x, a from t").columns
    assert unknown.unknown and not known.unknown


def test_an_alias_does_not_hide_the_outer_column_that_it_renames():
    assert roots(read("select (select a + c as a from u) as x from t").columns) == "t.a u.c"


def test_long_unions_and_chains_of_ctes():
    union = " union all ".join(["select a from t"] * 1500)
    chain = ", ".join(f"c{n + 1} as (select a + 1 as a from c{n})" for n in range(1500))
    assert roots(read(f"with c0 as ({union}), {chain} from c1500").columns) == "t.a"
