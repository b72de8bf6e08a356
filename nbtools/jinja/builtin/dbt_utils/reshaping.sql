{# Macros that write a whole select over one relation. #}

{% macro deduplicate(relation, partition_by, order_by) %}
  {{ return(adapter.dispatch('deduplicate', 'dbt_utils')(relation, partition_by, order_by)) }}
{% endmacro %}

{% macro default__deduplicate(relation, partition_by, order_by) -%}
select *
from {{ relation }}
qualify row_number() over (partition by {{ partition_by }} order by {{ order_by }}) = 1
{% endmacro %}

{% macro nullcheck_table(relation) %}
  {{ return(adapter.dispatch('nullcheck_table', 'dbt_utils')(relation)) }}
{% endmacro %}

{% macro default__nullcheck_table(relation) -%}
  {%- do dbt_utils._require_stored(relation, 'nullcheck_table') -%}
select {{ dbt_utils.nullcheck(adapter.get_columns_in_relation(relation)) }}
from {{ relation }}
{% endmacro %}

{% macro unpivot(
  relation=none, cast_to='varchar', exclude=none, remove=none,
  field_name='field_name', value_name='value', quote_identifiers=false
) %}
  {{ return(adapter.dispatch('unpivot', 'dbt_utils')(
    relation, cast_to, exclude, remove, field_name, value_name, quote_identifiers
  )) }}
{% endmacro %}

{% macro default__unpivot(
  relation=none, cast_to='varchar', exclude=none, remove=none,
  field_name='field_name', value_name='value', quote_identifiers=false
) -%}
  {%- do dbt_utils._require_stored(relation, 'unpivot') -%}
  {%- set kept = (exclude or []) | list -%}
  {%- set write = adapter.quote if quote_identifiers else dbt_utils._unquoted -%}
  {%- for name in dbt_utils.get_filtered_columns_in_relation(relation, kept + (remove or []) | list) -%}
select
  {%- for column in kept %}
  {{ write(column) }},
  {%- endfor %}
  cast({{ dbt._text(name) }} as {{ dbt.type_string() }}) as {{ write(field_name) }},
  cast({{ write(name) }} as {{ dbt.type_string() if cast_to == 'varchar' else cast_to }}) as {{ write(value_name) }}
from {{ relation }}
{{ 'union all\n' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{% macro _unquoted(name) %}{{ name }}{% endmacro %}
