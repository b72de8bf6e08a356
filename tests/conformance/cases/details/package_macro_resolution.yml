about: a bare name in a package macro is resolved for the node, and dispatch goes package by package
files:
  dbt_packages/kit/dbt_project.yml: |
    name: kit
    version: '1.0'
  dbt_packages/kit/macros/a.sql: '{% macro outer() %}{{ inner() }}{% endmacro %}{% macro inner() %}kit{% endmacro
    %}{% macro lone() %}{{ sibling() }}{% endmacro %}{% macro sibling() %}s{% endmacro %}{% macro d() %}{{ adapter.dispatch(''d'',''kit'')()
    }}{% endmacro %}{% macro duckdb__d() %}kitduck{% endmacro %}{% macro e() %}{{ adapter.dispatch(''e'')() }}{%
    endmacro %}{% macro default__e() %}kite{% endmacro %}'
  macros/a.sql: '{% macro inner() %}root{% endmacro %}{% macro default__d() %}rootdefault{% endmacro %}'
  models/a.sql: select $${{ kit.outer() }}$$ as c0, $${{ kit.d() }}$$ as c1, $${{ shop.inner() }}$$ as c2
  models/b.sql: '{% if execute %}select $${{ kit.lone() }}$$ as c0{% endif %}'
  models/c.sql: '{% if execute %}select $${{ kit.e() }}$$ as c0{% endif %}'
steps:
- command: run
  expect:
    ok: false
    status:
      a: success
      b: error
      c: error
    changed:
      main.a:
        kind: view
        columns: [c0 VARCHAR, c1 VARCHAR, c2 VARCHAR]
        rows:
        - [root, rootdefault, root]
