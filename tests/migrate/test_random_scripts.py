"""Random scripts over random tables give the same rows natively and through the models."""

from random import Random

import pytest

COLUMNS = "id int, n int default 7, amount decimal(8, 2), tag varchar default 'new'"
TARGETS = ["a", "b"]
# One row for each id, so that no statement has to pick among matches.
ONE_PER_ID = "(select id, max(n) as n, min(amount) as amount, max(tag) as tag from {} group by id)"


class Writer:
    def __init__(self, seed):
        self.random = Random(seed)
        self.pick = self.random.choice
        self.tables = [*TARGETS, "feed"]

    def rows(self):
        pools = [1, 2, 3, 4], [0, 1, 2, 5, -1], [0, 1.5, 2.25], ["'x'", "'y'", "''"]
        count = self.random.randint(1, 7)
        rows = (", ".join(str(self.pick([*pool, "null"])) for pool in pools) for _ in range(count))
        return "values " + ", ".join(f"({row})" for row in rows)

    def test(self, t, depth=0):
        other = self.pick(self.tables)
        simple = [
            f"{t}.n > 1",
            f"{t}.tag = 'x'",
            f"{t}.tag <> 'y'",
            f"{t}.amount is null",
            f"{t}.n is not null",
            f"{t}.id in (1, 2, null)",
            f"{t}.amount between {t}.n and 2",
            f"{t}.id in (select id from {other})",
            f"{t}.id not in (select n from {other} where tag = 'x')",
            f"not exists (select 1 from {other} o where o.id = {t}.id and o.n > 0)",
            f"{t}.n < (select avg(n) from {other})",
        ]
        if depth or self.random.random() < 0.6:
            return self.pick(simple)
        form = self.pick(["{} and {}", "({} or {})", "not ({} or {})"])
        return form.format(self.test(t, 1), self.test(t, 1))

    def sets(self, *aliases):
        def alias():
            return self.pick(aliases)

        values = {
            "id": [f"{alias()}.n", f"{alias()}.id + 1"],
            "n": [f"{alias()}.n + {alias()}.id", f"{alias()}.amount", "null", "default"],
            "amount": [f"{alias()}.amount / 3", f"coalesce({alias()}.n, 0)"],
            "tag": [f"{alias()}.tag || 'z'", f"{alias()}.n", "'x'"],
        }
        names = self.random.sample([*values][self.random.random() < 0.8 :], self.pick([1, 2]))
        return ", ".join(f"{name} = {self.pick(values[name])}" for name in names)

    def merge(self, t, source):
        def when(rows, alias, action):
            return f"when {rows} and {self.test(alias)} then {action}"

        inserts = "insert (id, amount) values (s.id, coalesce(s.n, 0))", "insert *"
        conditional = [
            when("matched", self.pick("ts"), f"update set {self.sets('t', 's')}"),
            when("matched", self.pick("ts"), self.pick(["delete", "do nothing"])),
            when("not matched", "s", self.pick(inserts)),
            when(
                "not matched by source", "t", self.pick(["delete", f"update set {self.sets('t')}"])
            ),
        ]
        last = [
            f"when matched then update set {self.sets('t', 's')}",
            f"when not matched then {self.pick(inserts)}",
        ]
        clauses = self.random.sample(conditional, self.pick([0, 0, 1, 2, 4]))
        clauses += self.random.sample(last, self.pick([1, 2, 2]))
        on = self.pick(["t.id = s.id", "t.id = s.id", "t.id = s.id and t.n > 0"])
        return f"merge into {t} t using {source} s on {on} {' '.join(clauses)}"

    def statement(self):
        t = self.pick([table for table in self.tables if table != "feed"])
        other = self.pick(self.tables)
        source = ONE_PER_ID.format(other)
        new = f"made_{len(self.tables)}"
        statement = self.pick([
            f"insert into {t} {self.rows()}",
            f"insert into {t} select * from {other} o where {self.test('o')}",
            f"insert into {t} (tag, id) select n, amount from {other}",
            f"insert into {t} select * from feed where n > (select max(n) from {t})",
            f"update {t} set {self.sets(t)} where {self.test(t)}",
            f"update {t} t set {self.sets('t', 's')} from {source} s where s.id = t.id",
            f"update {t} t set n = t.id from {other} s where s.id = t.id and {self.test('s')}",
            f"delete from {t} where {self.test(t)}",
            f"delete from {t} t using {other} s where s.id = t.id and {self.test('s')}",
            f"delete from {t} where id in (select id from feed); insert into {t} from feed",
            f"truncate {t}",
            f"create {self.pick(['', 'temp'])} table {new}"
            f" as from {other} o where {self.test('o')}",
            self.merge(t, source),
            self.merge(t, source),
            self.merge(t, ONE_PER_ID.format("feed")),
        ])  # fmt: skip
        if new in statement:
            self.tables.append(new)
        return statement


def fill(twins, writer):
    for table in writer.tables:
        twins.execute(f"create table {table} ({COLUMNS}); insert into {table} {writer.rows()}")


@pytest.mark.parametrize("seed", range(40))
def test_random_script_gives_the_same_rows(twins, seed):
    writer = Writer(seed)
    fill(twins, writer)
    script = ";\n".join(writer.statement() for _ in range(writer.random.randint(1, 6)))
    migration = twins.migrate(script)
    twins.run_both(script)
    if seed % 20 == 0:
        assert migration.verified, repr(migration)


@pytest.mark.parametrize("seed", range(15))
def test_random_merges_stay_equal_batch_after_batch(twins, seed):
    writer = Writer(seed)
    writer.tables = ["a", "feed"]
    fill(twins, writer)
    merges = (writer.merge("a", ONE_PER_ID.format("feed")) for _ in range(writer.pick([1, 1, 2])))
    script = ";\n".join(merges)
    migration = twins.migrate(script)
    assert "materialized='incremental'" in migration.models[migration.outputs["a"]]
    for _ in range(3):
        twins.run_both(script)
        twins.execute(f"delete from feed; insert into feed {writer.rows()}")
