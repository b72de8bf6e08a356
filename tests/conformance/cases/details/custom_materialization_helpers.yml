about: a materialization written with the helpers that dbt's guide uses
files:
  macros/m.sql: |-
    {% materialization swap, adapter='duckdb' %}
    {%- set existing = load_cached_relation(this) -%}{%- set target_relation = this.incorporate(type='table') -%}
    {%- set tmp = make_intermediate_relation(target_relation) -%}{%- set backup = make_backup_relation(target_relation, 'table') -%}
    {{ drop_relation_if_exists(load_cached_relation(tmp)) }}{{ run_hooks(pre_hooks, inside_transaction=False) }}{{ run_hooks(pre_hooks, inside_transaction=True) }}
    {% call statement('main') %}{{ get_create_table_as_sql(False, tmp, compiled_code) }}{% endcall %}
    {% if existing is not none %}{{ adapter.rename_relation(existing, backup) }}{% endif %}{{ adapter.rename_relation(tmp, target_relation) }}
    {{ run_hooks(post_hooks, inside_transaction=True) }}{% do persist_docs(target_relation, model) %}{% do apply_grants(target_relation, config.get('grants'), should_revoke=should_revoke(existing, true)) %}{{ adapter.commit() }}{{ drop_relation_if_exists(backup) }}
    {% call statement('x') %}create or replace table seen as select {{ model['compiled_code'] | length > 0 }} as code, '{{ model.language }}' as lang, {{ should_full_refresh() }} as fr{% endcall %}{{ adapter.commit() }}
    {{ return({'relations': [target_relation]}) }}{% endmaterialization %}
  models/a.sql: '{{ config(materialized=''swap'', schema=''x'', post_hook=''insert into {{ this }} values (9)'')
    }} select {{ var(''n'', 1) }} as id'
steps:
- command: run
  expect:
    ok: true
    status:
      a: success
    changed:
      main.seen:
        kind: table
        columns: [code BOOLEAN, lang VARCHAR, fr BOOLEAN]
        rows:
        - ['true', sql, 'false']
      main_x.a:
        kind: table
        columns: [id INTEGER]
        rows:
        - ['1']
        - ['9']
- command: 'run -f --vars ''{n: 2}'''
  expect:
    ok: true
    status:
      a: success
    changed:
      main.seen:
        kind: table
        columns: [code BOOLEAN, lang VARCHAR, fr BOOLEAN]
        rows:
        - ['true', sql, 'true']
      main_x.a:
        kind: table
        columns: [id INTEGER]
        rows:
        - ['2']
        - ['9']
