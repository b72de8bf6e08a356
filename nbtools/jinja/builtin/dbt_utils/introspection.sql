{# Macros that ask the database while a model compiles. While parsing they ask nothing and give an empty answer. #}

{% macro get_column_values(table, column, order_by='count(*) desc', max_records=none, default=none, where=none) %}
  {{ return(adapter.dispatch('get_column_values', 'dbt_utils')(table, column, order_by, max_records, default, where)) }}
{% endmacro %}

{% macro default__get_column_values(
  table, column, order_by='count(*) desc', max_records=none, default=none, where=none
) %}
  {% if not execute %}{{ return(default or []) }}{% endif %}
  {% do dbt_utils._require_stored(table, 'get_column_values') %}

  {#- An aggregate can tie. The value then decides, so that a pivot's columns keep their order from run to run. -#}
  {% set _, bracket, direction = (order_by | lower).rpartition(')') %}
  {% set can_tie = bracket and not direction.split() | reject('in', ('asc', 'desc', 'nulls', 'first', 'last')) | list %}
  {% set query -%}
select {{ column }} as value
from {{ table }}
    {%- if where is not none %}
where {{ where }}
    {%- endif %}
group by {{ column }}
order by {{ order_by }}{{ ', 1' if can_tie }}
    {%- if max_records is not none %}
limit {{ max_records }}
    {%- endif %}
  {%- endset %}

  {% if load_relation(table) is not none %}
    {{ return(run_query(query).columns[0].values() | list or default) }}
  {% elif default is none %}
    {{ exceptions.raise_compiler_error(
      'get_column_values cannot read ' ~ table ~ ', which does not exist yet. Build it first, or pass default=[...].'
    ) }}
  {% endif %}
  {% do nbtools.used_default(query, table, default) %}
  {{ return(default) }}
{% endmacro %}

{% macro get_filtered_columns_in_relation(from, except=[]) %}
  {{ return(adapter.dispatch('get_filtered_columns_in_relation', 'dbt_utils')(from, except)) }}
{% endmacro %}

{% macro default__get_filtered_columns_in_relation(from, except=[]) %}
  {% do dbt_utils._require_stored(from, 'get_filtered_columns_in_relation') %}
  {% set excluded = (except or []) | map('lower') | list %}
  {% set names = [] %}
  {% for column in adapter.get_columns_in_relation(from) if column.name | lower not in excluded %}
    {% do names.append(column.name) %}
  {% endfor %}
  {{ return(names) }}
{% endmacro %}

{% macro get_single_value(query, default=none) %}
  {{ return(adapter.dispatch('get_single_value', 'dbt_utils')(query, default)) }}
{% endmacro %}

{% macro default__get_single_value(query, default=none) %}
  {% if not execute %}{{ return(default) }}{% endif %}
  {% set rows = run_query(query).rows %}
  {{ return(rows[0][0] if rows | length else default) }}
{% endmacro %}

{% macro get_query_results_as_dict(query) %}
  {{ return(adapter.dispatch('get_query_results_as_dict', 'dbt_utils')(query)) }}
{% endmacro %}

{% macro default__get_query_results_as_dict(query) %}
  {% set by_column = {} %}
  {% if execute %}
    {% for name, column in run_query(query).columns.items() %}
      {% do by_column.update({name: column.values()}) %}
    {% endfor %}
  {% endif %}
  {{ return(by_column) }}
{% endmacro %}

{% macro get_relations_by_pattern(schema_pattern, table_pattern, exclude='', database=target.database) %}
  {{ return(adapter.dispatch('get_relations_by_pattern', 'dbt_utils')(
    schema_pattern, table_pattern, exclude, database
  )) }}
{% endmacro %}

{% macro default__get_relations_by_pattern(schema_pattern, table_pattern, exclude='', database=target.database) %}
  {% set listing = dbt_utils.get_tables_by_pattern_sql(schema_pattern, table_pattern, exclude, database) %}
  {{ return(dbt_utils._relations_listed_by(listing, database)) }}
{% endmacro %}

{% macro get_relations_by_prefix(schema, prefix, exclude='', database=target.database) %}
  {{ return(adapter.dispatch('get_relations_by_prefix', 'dbt_utils')(schema, prefix, exclude, database)) }}
{% endmacro %}

{% macro default__get_relations_by_prefix(schema, prefix, exclude='', database=target.database) %}
  {% set listing = dbt_utils.get_tables_by_prefix_sql(schema, prefix, exclude, database) %}
  {{ return(dbt_utils._relations_listed_by(listing, database)) }}
{% endmacro %}

{% macro _relations_listed_by(listing, database) %}
  {% set relations = [] %}
  {% for row in (run_query(listing).rows if execute else []) %}
    {% do relations.append(api.Relation.create(
      database=database, schema=row['table_schema'], identifier=row['table_name'], type=row['table_type']
    )) %}
  {% endfor %}
  {{ return(relations) }}
{% endmacro %}

{% macro get_tables_by_pattern_sql(schema_pattern, table_pattern, exclude='', database=target.database) %}
  {{ return(adapter.dispatch('get_tables_by_pattern_sql', 'dbt_utils')(
    schema_pattern, table_pattern, exclude, database
  )) }}
{% endmacro %}

{# DuckDB has one information_schema for all its databases. Our own bookkeeping is never a match. #}
{% macro duckdb__get_tables_by_pattern_sql(schema_pattern, table_pattern, exclude='', database=target.database) -%}
select table_schema, table_name, {{ dbt_utils.get_table_types_sql() }}
from information_schema.tables
where lower(table_catalog) = lower({{ dbt._text(database) }})
  and table_schema <> '_nbtools'
  and table_schema ilike {{ dbt._text(schema_pattern) }} escape '\'
  and table_name ilike {{ dbt._text(table_pattern) }} escape '\'
  and table_name not ilike {{ dbt._text(exclude) }} escape '\'
order by table_schema, table_name
{%- endmacro %}

{% macro get_tables_by_prefix_sql(schema, prefix, exclude='', database=target.database) %}
  {{ return(adapter.dispatch('get_tables_by_prefix_sql', 'dbt_utils')(schema, prefix, exclude, database)) }}
{% endmacro %}

{% macro default__get_tables_by_prefix_sql(schema, prefix, exclude='', database=target.database) -%}
  {{ dbt_utils.get_tables_by_pattern_sql(schema, prefix ~ '%', exclude, database) }}
{%- endmacro %}

{% macro get_table_types_sql() %}
  {{ return(adapter.dispatch('get_table_types_sql', 'dbt_utils')()) }}
{% endmacro %}

{% macro default__get_table_types_sql() -%}
  case when table_type = 'VIEW' then 'view' else 'table' end as table_type
{%- endmacro %}
