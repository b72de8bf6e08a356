about: a project's get_where_subquery narrows every generic test, with or without a where config
files:
  macros/narrow.sql: |
    {% macro default__get_where_subquery(relation) %}
      {{ return('(select * from ' ~ relation ~ ' where is_live) as live') }}
    {% endmacro %}
  models/accounts.sql: |
    select null::int as id, false as is_live
  models/schema.yml: |
    models: [{name: accounts, columns: [{name: id, data_tests: [not_null]}]}]
steps:
- command: build
  expect:
    ok: true
    status:
      accounts: success
      not_null_accounts_id: pass
    changed:
      main.accounts:
        kind: view
        columns: [id INTEGER, is_live BOOLEAN]
        rows:
        - [null, 'false']
