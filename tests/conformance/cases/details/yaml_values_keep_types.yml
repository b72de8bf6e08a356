about: a lone expression in YAML keeps its type only if it is not constant
files:
  models/p.yml: |
    models:
      - name: a
        config:
          meta:
            one: "{{ var('n', 5) }}"
            two: "{{ 5 }}"
            three: " {{ var('n', 5) }}"
            four: "{{ '7' | as_number }}"
            five: "{{ target.name == 'dev' }}"
            six: "{{ 1 + 1 }}"
            seven: "{{ [var('n', 5)] }}"
            eight: "{% if target.name == 'dev' %}true{% endif %}"
          enabled: "{{ target.name == 'dev' }}"
      - name: b
        config: {enabled: "{{ (target.name == 'prod') | as_bool }}"}
  models/a.sql: select $${{ (config.get('meta') or {}) | dictsort }}$$ as c0
  models/b.sql: select 1
steps:
- command: run
  expect:
    ok: true
    status:
      a: success
    changed:
      main.a:
        kind: view
        columns: [c0 VARCHAR]
        rows:
        - ['[(''eight'', ''true''), (''five'', True), (''four'', 7), (''one'', 5), (''seven'', [5]), (''six'', ''2''),
            (''three'', '' 5''), (''two'', ''5'')]']
