about: a custom materialization can take dbt's own steps, which honour contracts, indexes and on_schema_change
files:
  macros/loading.sql: |
    {% materialization loading, default %}
      {% set stored, table = load_cached_relation(this), this.incorporate(type='table') %}
      {% if stored is none %}
        {% call statement('main') %}{{ get_create_sql(table, sql) }}{% endcall %}
        {% do create_indexes(table) %}
      {% else %}
        {% set batch = make_temp_relation(table) %}
        {% do run_query(get_create_table_as_sql(true, batch, sql)) %}
        {% set mode = incremental_validate_on_schema_change(config.get('on_schema_change')) %}
        {% set columns = process_schema_changes(mode, batch, stored) or adapter.get_columns_in_relation(stored) %}
        {% set strategy = adapter.get_incremental_strategy_macro(context, 'append') %}
        {% call statement('main') %}
          {{ strategy({'target_relation': table, 'temp_relation': batch, 'dest_columns': columns}) }}
        {% endcall %}
      {% endif %}
      {% do adapter.commit() %}
      {{ return({'relations': [table]}) }}
    {% endmaterialization %}
  models/growing.sql: |
    {{ config(materialized='loading', on_schema_change='sync_all_columns') }}
    select 1 as id, {{ "'a' as added" if load_relation(this) else '2 as removed' }}
  models/indexed.sql: |
    {{ config(materialized='loading', indexes=[{'columns': ['id'], 'unique': true}]) }}
    select 1 as id
  models/promised.sql: |
    {{ config(materialized='loading') }}
    select 2 as b, 1 as a
  models/schema.yml: |
    models:
      - name: promised
        config: {contract: {enforced: true}}
        columns: [{name: a, data_type: int}, {name: b, data_type: int}]
steps:
- command: run
  expect:
    ok: true
    status:
      growing: success
      indexed: success
      promised: success
    changed:
      main.growing:
        kind: table
        columns: [id INTEGER, removed INTEGER]
        rows:
        - ['1', '2']
      main.indexed:
        kind: table
        columns: [id INTEGER]
        rows:
        - ['1']
      main.promised:
        kind: table
        columns: [a INTEGER, b INTEGER]
        rows:
        - ['1', '2']
- command: run
  expect:
    ok: false
    status:
      growing: success
      indexed: error
      promised: success
    changed:
      main.growing:
        kind: table
        columns: [id INTEGER, added VARCHAR]
        rows:
        - ['1', a]
        - ['1', null]
      main.promised:
        kind: table
        columns: [a INTEGER, b INTEGER]
        rows:
        - ['1', '2']
        - ['1', '2']
