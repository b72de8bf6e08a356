{# Snapshot strategies. Each returns the SQL that a run is made from, so a project may wrap or replace it. #}

{% macro snapshot_timestamp_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
  {% set since = (config.get('snapshot_meta_column_names') or {}).get('dbt_valid_from') or 'dbt_valid_from' %}
  {% set is_later = '(%s.%s < %s._nbtools_updated_at)' % (snapshotted_rel, since, current_rel) %}
  {{ return(snapshot_expressions(required_snapshot_config('updated_at'), is_later)) }}
{% endmacro %}

{% macro snapshot_check_strategy(node, snapshotted_rel, current_rel, model_config, target_exists) %}
  {% set listed = required_snapshot_config('check_cols') %}
  {% if listed is string and listed != 'all' %}
    {{ exceptions.raise_compiler_error("check_cols is 'all' or a list, such as [" ~ listed ~ '].') }}
  {% endif %}
  {% set has_new_column, columns = snapshot_check_all_get_existing_columns(node, target_exists, listed) %}
  {% set differs -%}
    {% for column in columns -%}
      {{ snapshotted_rel }}.{{ column }} is distinct from {{ current_rel }}.{{ column }}{{ ' or ' if not loop.last }}
    {%- endfor %}
  {%- endset %}
  {% set updated_at = config.get('updated_at') or snapshot_get_time() %}
  {{ return(snapshot_expressions(updated_at, '(true)' if has_new_column else '(' ~ differs ~ ')')) }}
{% endmacro %}

{# Whether the table lacks a checked column, and the quoted names of those that it has. #}
{% macro snapshot_check_all_get_existing_columns(node, target_exists, check_cols_config) %}
  {% if not target_exists %}{{ return((false, [])) }}{% endif %}
  {% set listed = '*' if check_cols_config == 'all' else check_cols_config | join(', ') %}
  {% set select = 'select %s from (\n%s\n) as checked' % (listed, node.compiled_code) %}
  {% set checked = adapter.columns_of_select(select) %}
  {% set stored = get_list_of_column_names(adapter.get_columns_in_relation(this)) %}
  {% set shared = checked | selectattr('name', 'in', stored) | map(attribute='quoted') | list %}
  {{ return((shared | length < checked | length, shared)) }}
{% endmacro %}

{% macro snapshot_expressions(updated_at, row_changed) %}
  {% set key = required_snapshot_config('unique_key') %}
  {{ return({
    'unique_key': key,
    'updated_at': updated_at,
    'row_changed': row_changed,
    'scd_id': snapshot_hash_arguments(api.Relation.scd_args(key, updated_at)),
    'hard_deletes': adapter.get_hard_deletes_behavior(config)
  }) }}
{% endmacro %}

{% macro required_snapshot_config(name) %}
  {{ return(config.get(name) or exceptions.raise_compiler_error('The snapshot needs the config ' ~ name ~ '.')) }}
{% endmacro %}

{% macro snapshot_hash_arguments(args) -%}
  {{ return(adapter.dispatch('snapshot_hash_arguments', 'dbt')(args)) }}
{%- endmacro %}

{% macro default__snapshot_hash_arguments(args) -%}
  {%- set texts = [] -%}
  {%- for one in args -%}
    {%- do texts.append("coalesce(cast(" ~ one ~ " as " ~ dbt.type_string() ~ "), '')") -%}
  {%- endfor -%}
  md5(concat_ws('|', {{ texts | join(', ') }}))
{%- endmacro %}
