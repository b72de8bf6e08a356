{# The steps that a custom materialization takes around its main statement. #}

{% macro should_full_refresh() %}
  {% set chosen = config.get('full_refresh') %}
  {{ return(flags.FULL_REFRESH if chosen is none else chosen) }}
{% endmacro %}

{% macro should_store_failures() %}
  {% set chosen = config.get('store_failures') %}
  {{ return(flags.STORE_FAILURES if chosen is none else chosen) }}
{% endmacro %}

{% macro set_sql_header(config) -%}
  {% do config.set('sql_header', caller()) %}
{%- endmacro %}

{% macro run_hooks(hooks, inside_transaction=true) %}
  {% for hook in hooks if hook['transaction'] == inside_transaction %}
    {% set hook_sql = render(hook['sql']) | trim %}
    {% if hook_sql %}
      {% call statement(auto_begin=inside_transaction) %}{{ hook_sql }}{% endcall %}
    {% endif %}
  {% endfor %}
{% endmacro %}

{% macro make_hook_config(sql, inside_transaction) -%}
  {{ tojson({'sql': sql, 'transaction': inside_transaction}) }}
{%- endmacro %}

{% macro before_begin(sql) %}{{ make_hook_config(sql, false) }}{% endmacro %}

{% macro in_transaction(sql) %}{{ make_hook_config(sql, true) }}{% endmacro %}

{% macro after_commit(sql) %}{{ make_hook_config(sql, false) }}{% endmacro %}

{# Stands in for the main statement when there is nothing to send. #}
{% macro noop_statement(name=none, message=none, code=none, rows_affected=none, res=none) %}
  {% do caller() %}
  {% call statement(name) %}select 1{% endcall %}
{% endmacro %}

{% macro incremental_validate_on_schema_change(on_schema_change, default='ignore') %}
  {% set is_known = on_schema_change in ('ignore', 'fail', 'append_new_columns', 'sync_all_columns') %}
  {{ return(on_schema_change if is_known else default) }}
{% endmacro %}

{# Alters the target as the mode asks. Returns the columns to load, or nothing under `ignore`. #}
{% macro process_schema_changes(on_schema_change, source_relation, target_relation) %}
  {% if on_schema_change == 'ignore' %}{{ return({}) }}{% endif %}
  {{ return(nbtools.reconcile(target_relation, source_relation, on_schema_change)) }}
{% endmacro %}

{% macro create_indexes(relation) %}
  {{ return(adapter.dispatch('create_indexes', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__create_indexes(relation) -%}
  {% do nbtools.create_indexes(relation) if nbtools.create_indexes %}
{%- endmacro %}

{# Comments and grants change no row. These do nothing until a project overrides them. #}

{% macro persist_docs(relation, model, for_relation=true, for_columns=true) %}
  {{ return(adapter.dispatch('persist_docs', 'dbt')(relation, model, for_relation, for_columns)) }}
{% endmacro %}

{% macro default__persist_docs(relation, model, for_relation=true, for_columns=true) %}{% endmacro %}

{% macro apply_grants(relation, grant_config, should_revoke=true) %}
  {{ return(adapter.dispatch('apply_grants', 'dbt')(relation, grant_config, should_revoke)) }}
{% endmacro %}

{% macro default__apply_grants(relation, grant_config, should_revoke=true) %}{% endmacro %}

{% macro should_revoke(existing_relation, full_refresh_mode=true) %}
  {{ return(existing_relation is not none) }}
{% endmacro %}
