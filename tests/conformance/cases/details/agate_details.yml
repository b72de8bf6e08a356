about: more of what a query result offers
files:
  models/a.sql: '{% if execute %}{% set t = run_query("select 1 as a, 2 as a, ''x'' as b, null::int n, time ''01:02:03''
    t, interval 1 day i, ''ab''::blob bl, 1e20 big, 3::hugeint h, uuid ''00000000-0000-0000-0000-000000000001''
    u, timestamptz ''2024-01-01 00:00:00+00'' tz") %}select $${{ t.column_names }}$$ as c0, $${{ t[0].a_2 }}$$ as
    c1, $${{ t[0].t }}$$ as c2, $${{ t[0].i }}$$ as c3, $${{ t[0].big }}$$ as c4, $${{ t[0].h }}$$ as c5, $${{ t[0].u
    }}$$ as c6, $${{ t[0].tz }}$$ as c7, $${{ t.columns.keys() }}$$ as c8, $${{ t.rows | first | list | length }}$$
    as c9, $${{ t.columns[''b''].values() | list }}$$ as c10, $${{ t.rows[0].get(''zz'', 5) }}$$ as c11, $${{ t.columns[0]
    | list }}$$ as c12, $${{ t.columns.values() | length }}$$ as c13, $${{ t.column_types | length }}$$ as c14,
    $${{ t.columns[''n''].values() }}$$ as c15{% endif %}'
  models/b.sql: '{% call statement(''s'', fetch_result=true) %}select 1 as a{% endcall %}{% if execute %}{% set
    r = load_result(''s'') %}select $${{ r.response }}$$ as c0, $${{ r.keys() | list }}$$ as c1, $${{ r[''data'']
    }}$$ as c2{% endif %}'
  models/c.sql: '{% if execute %}{% set t = run_query(''create table side as select 1 as a'') %}select $${{ t is
    none }}$$ as c0, $${{ t | length }}$$ as c1, $${{ t.column_names }}$$ as c2{% endif %}'
steps:
- command: run
  expect:
    ok: true
    status:
      a: success
      b: success
      c: success
    changed:
      main.a:
        kind: view
        columns: [c0 VARCHAR, c1 VARCHAR, c2 VARCHAR, c3 VARCHAR, c4 VARCHAR, c5 VARCHAR, c6 VARCHAR, c7 VARCHAR,
          c8 VARCHAR, c9 VARCHAR, c10 VARCHAR, c11 VARCHAR, c12 VARCHAR, c13 VARCHAR, c14 VARCHAR, c15 VARCHAR]
        rows:
        - ['(''a'', ''a_2'', ''b'', ''n'', ''t'', ''i'', ''bl'', ''big'', ''h'', ''u'', ''tz'')', '2', '01:02:03',
          '1 day, 0:00:00', 1E+20, '3', 00000000-0000-0000-0000-000000000001, '2024-01-01 00:00:00+00:00', '(''a'',
            ''a_2'', ''b'', ''n'', ''t'', ''i'', ''bl'', ''big'', ''h'', ''u'', ''tz'')', '11', '[''x'']', '5',
          '[1]', '11', '11', '(None,)']
      main.b:
        kind: view
        columns: [c0 VARCHAR, c1 VARCHAR, c2 VARCHAR]
        rows:
        - [OK, '[''response'', ''data'', ''table'']', '[(1,)]']
      main.c:
        kind: view
        columns: [c0 VARCHAR, c1 VARCHAR, c2 VARCHAR]
        rows:
        - ['False', '1', '(''Count'',)']
      main.side:
        kind: table
        columns: [a INTEGER]
        rows:
        - ['1']
