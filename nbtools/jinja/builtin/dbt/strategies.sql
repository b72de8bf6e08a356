{# Incremental strategies. Each returns SQL and runs nothing, so a project may wrap or replace it. #}

{% macro get_incremental_default_sql(arg_dict) %}
  {% do return(adapter.dispatch('get_incremental_default_sql', 'dbt')(arg_dict)) %}
{% endmacro %}

{% macro default__get_incremental_default_sql(arg_dict) %}
  {% do return(get_incremental_append_sql(arg_dict)) %}
{% endmacro %}

{% macro duckdb__get_incremental_default_sql(arg_dict) %}
  {% do return(get_incremental_delete_insert_sql(arg_dict)) %}
{% endmacro %}


{% macro get_incremental_append_sql(arg_dict) %}
  {% do return(adapter.dispatch('get_incremental_append_sql', 'dbt')(arg_dict)) %}
{% endmacro %}

{% macro default__get_incremental_append_sql(arg_dict) %}
  {% do return(get_insert_into_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.dest_columns)) %}
{% endmacro %}

{% macro get_insert_into_sql(target_relation, temp_relation, dest_columns) -%}
{% set names = get_quoted_csv(dest_columns | map(attribute='name')) -%}
insert into {{ target_relation }} ({{ names }})
select {{ names }} from {{ temp_relation }}
{%- endmacro %}


{% macro get_incremental_delete_insert_sql(arg_dict) %}
  {% do return(adapter.dispatch('get_incremental_delete_insert_sql', 'dbt')(arg_dict)) %}
{% endmacro %}

{% macro default__get_incremental_delete_insert_sql(arg_dict) %}
  {% do return(get_delete_insert_merge_sql(
      arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key,
      arg_dict.dest_columns, arg_dict.get('incremental_predicates'))) %}
{% endmacro %}

{% macro get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {% do return(adapter.dispatch('get_delete_insert_merge_sql', 'dbt')(
      target, source, unique_key, dest_columns, incremental_predicates)) %}
{% endmacro %}

{% macro default__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) -%}
{% if unique_key -%}
{% set key = unique_key if unique_key is string else unique_key | join(', ') -%}
delete from {{ target }} as DBT_INTERNAL_DEST
where ({{ key }}) in (select {{ key }} from {{ source }} as DBT_INTERNAL_SOURCE)
{{- and_each(incremental_predicates) }};
{% endif -%}
{{ get_insert_into_sql(target, source, dest_columns) }}
{%- endmacro %}

{# A key given as one string may be any expression; the items of a list are columns. #}
{% macro duckdb__get_delete_insert_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) -%}
{% if unique_key -%}
{% if unique_key is string -%}
delete from {{ target }}
where ({{ unique_key }}) in (select ({{ unique_key }}) from {{ source }})
{%- else -%}
delete from {{ target }} as DBT_INCREMENTAL_TARGET
where exists (
  select 1 from {{ source }} as DBT_INTERNAL_SOURCE
  where {{ equal_keys(unique_key, 'DBT_INCREMENTAL_TARGET') | join(' and ') }}
)
{%- endif %}
{{- and_each(incremental_predicates) }};
{% endif -%}
{{ get_insert_into_sql(target, source, dest_columns) }}
{%- endmacro %}


{% macro get_incremental_microbatch_sql(arg_dict) %}
  {% do return(adapter.dispatch('get_incremental_microbatch_sql', 'dbt')(arg_dict)) %}
{% endmacro %}

{% macro default__get_incremental_microbatch_sql(arg_dict) -%}
{% if arg_dict.unique_key -%}
  {% do exceptions.raise_compiler_error(
      "The microbatch strategy replaces whole periods of event_time and takes no unique_key."
      ~ " Remove unique_key, or use incremental_strategy='merge'.") %}
{% endif -%}
{% set time, batch = config.get('event_time'), model['batch'] -%}
{% set period -%}
{{ time }} >= '{{ batch['event_time_start'] }}' and {{ time }} < '{{ batch['event_time_end'] }}'
{%- endset -%}
delete from {{ arg_dict.target_relation }}
where {{ period }}
{{- and_each(arg_dict.get('incremental_predicates')) }};
{{ get_insert_into_sql(arg_dict.target_relation, arg_dict.temp_relation, arg_dict.dest_columns) }}
where {{ period }}
{%- endmacro %}


{# dbt-duckdb refuses `insert_overwrite` as a strategy, but a project's own may use this. #}
{% macro get_insert_overwrite_merge_sql(target, source, dest_columns, predicates, include_sql_header=false) %}
  {% do return(adapter.dispatch('get_insert_overwrite_merge_sql', 'dbt')(
      target, source, dest_columns, predicates, include_sql_header)) %}
{% endmacro %}

{% macro default__get_insert_overwrite_merge_sql(target, source, dest_columns, predicates, include_sql_header=false) -%}
{{ (config.get('sql_header') or '') if include_sql_header else '' }}
delete from {{ target }} as DBT_INTERNAL_DEST
where {{ normalize_incremental_predicates(predicates) | join(' and ') or 'true' }};
{{ get_insert_into_sql(target, source, dest_columns) }}
{%- endmacro %}


{% macro normalize_incremental_predicates(incremental_predicates) %}
  {% if incremental_predicates is mapping %}
    {% do exceptions.raise_compiler_error('incremental_predicates must be a list of SQL conditions.') %}
  {% endif %}
  {% set given = incremental_predicates or [] %}
  {% do return([given] if given is string else given | list) %}
{% endmacro %}

{% macro and_each(conditions) -%}
{% for condition in normalize_incremental_predicates(conditions) %}
  and ({{ condition }})
{%- endfor %}
{%- endmacro %}

{% macro equal_keys(columns, target_alias) %}
  {% set conditions = [] %}
  {% for column in columns %}
    {% do conditions.append('DBT_INTERNAL_SOURCE.%s = %s.%s' % (column, target_alias, column)) %}
  {% endfor %}
  {% do return(conditions) %}
{% endmacro %}
