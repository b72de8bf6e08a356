{# Finding, naming, creating and dropping relations, for packages and custom materializations. #}

{% macro load_cached_relation(relation) %}
  {{ return(adapter.get_relation(relation.database, relation.schema, relation.identifier)) }}
{% endmacro %}

{% macro load_relation(relation) %}
  {{ return(load_cached_relation(relation)) }}
{% endmacro %}

{% macro list_schemas(database) %}
  {% set wanted = 'lower(catalog_name) = ' ~ dbt._text(database | lower) if database else 'true' %}
  {{ return(run_query('select schema_name from information_schema.schemata where ' ~ wanted)) }}
{% endmacro %}

{% macro list_relations_without_caching(schema_relation) %}
  {% set listing -%}
select table_catalog as database, table_name as name, table_schema as schema,
  case when table_type = 'VIEW' then 'view' else 'table' end as type
from information_schema.tables
where lower(table_catalog) = {{ dbt._text(schema_relation.database | lower) }}
  and lower(table_schema) = {{ dbt._text(schema_relation.schema | lower) }}
  {%- endset %}
  {{ return(run_query(listing)) }}
{% endmacro %}

{# Whether the relation exists, and the relation either way. #}
{% macro get_or_create_relation(database, schema, identifier, type) %}
  {{ return(adapter.dispatch('get_or_create_relation', 'dbt')(database, schema, identifier, type)) }}
{% endmacro %}

{% macro default__get_or_create_relation(database, schema, identifier, type) %}
  {% set found = adapter.get_relation(database, schema, identifier) %}
  {% if found is not none %}{{ return([true, found]) }}{% endif %}
  {{ return([false, api.Relation.create(database=database, schema=schema, identifier=identifier, type=type)]) }}
{% endmacro %}

{% macro make_intermediate_relation(base_relation, suffix='__dbt_tmp') %}
  {{ return(adapter.dispatch('make_intermediate_relation', 'dbt')(base_relation, suffix)) }}
{% endmacro %}

{% macro default__make_intermediate_relation(base_relation, suffix='__dbt_tmp') %}
  {{ return(base_relation.incorporate(path={'identifier': base_relation.identifier ~ suffix})) }}
{% endmacro %}

{% macro make_temp_relation(base_relation, suffix='__dbt_tmp') %}
  {{ return(adapter.dispatch('make_temp_relation', 'dbt')(base_relation, suffix)) }}
{% endmacro %}

{% macro default__make_temp_relation(base_relation, suffix='__dbt_tmp') %}
  {% set name = base_relation.identifier ~ suffix ~ py_current_timestring() %}
  {{ return(base_relation.incorporate(path={'database': none, 'schema': none, 'identifier': name})) }}
{% endmacro %}

{% macro make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') %}
  {{ return(adapter.dispatch('make_backup_relation', 'dbt')(base_relation, backup_relation_type, suffix)) }}
{% endmacro %}

{% macro default__make_backup_relation(base_relation, backup_relation_type, suffix='__dbt_backup') %}
  {% set name = base_relation.identifier ~ suffix %}
  {{ return(base_relation.incorporate(path={'identifier': name}, type=backup_relation_type)) }}
{% endmacro %}

{% macro create_table_as(temporary, relation, compiled_code, language='sql') %}
  {{ return(adapter.dispatch('create_table_as', 'dbt')(temporary, relation, compiled_code, language)) }}
{% endmacro %}

{% macro default__create_table_as(temporary, relation, compiled_code, language='sql') -%}
  {%- if language != 'sql' -%}
    {{ exceptions.raise_compiler_error('create_table_as builds tables from SQL, not from ' ~ language ~ '.') }}
  {%- endif -%}
{%- set name = relation.include(database=not temporary, schema=not temporary) -%}
{%- set select = nbtools.checked_select(compiled_code) if nbtools.checked_select else compiled_code -%}
{%- set definition = nbtools.definition() if nbtools.definition and not temporary -%}
{{ config.get('sql_header') or '' }}
create {{ 'temporary ' if temporary }}table {{ name }}
{%- if definition %} ({{ definition }});
insert into {{ name }}{% else %} as{% endif %} (
{{ select }}
);
{%- endmacro %}

{% macro get_create_table_as_sql(temporary, relation, sql) %}
  {{ return(adapter.dispatch('get_create_table_as_sql', 'dbt')(temporary, relation, sql)) }}
{% endmacro %}

{% macro default__get_create_table_as_sql(temporary, relation, sql) -%}
  {{ create_table_as(temporary, relation, sql) }}
{%- endmacro %}

{% macro create_view_as(relation, sql) %}
  {{ return(adapter.dispatch('create_view_as', 'dbt')(relation, sql)) }}
{% endmacro %}

{% macro default__create_view_as(relation, sql) -%}
{% do nbtools.checked_select(sql) if nbtools.checked_select -%}
{{ config.get('sql_header') or '' }}
create view {{ relation }} as (
{{ sql }}
);
{%- endmacro %}

{% macro get_create_view_as_sql(relation, sql) %}
  {{ return(adapter.dispatch('get_create_view_as_sql', 'dbt')(relation, sql)) }}
{% endmacro %}

{% macro default__get_create_view_as_sql(relation, sql) -%}
  {{ create_view_as(relation, sql) }}
{%- endmacro %}

{% macro get_create_sql(relation, sql) -%}
  {{ get_create_view_as_sql(relation, sql) if relation.is_view else get_create_table_as_sql(false, relation, sql) }}
{%- endmacro %}

{% macro get_drop_sql(relation) %}
  {{ return(adapter.dispatch('get_drop_sql', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__get_drop_sql(relation) -%}
  drop {{ relation.type }} if exists {{ relation }} cascade
{%- endmacro %}

{% macro drop_relation(relation) %}
  {% do adapter.drop_relation(relation) %}
{% endmacro %}

{% macro drop_relation_if_exists(relation) %}
  {% if relation is not none %}{% do adapter.drop_relation(relation) %}{% endif %}
{% endmacro %}

{% macro rename_relation(from_relation, to_relation) %}
  {% do adapter.rename_relation(from_relation, to_relation) %}
{% endmacro %}

{% macro truncate_relation(relation) %}
  {% do adapter.truncate_relation(relation) %}
{% endmacro %}

{% macro create_schema(relation) %}
  {% do adapter.create_schema(relation) %}
{% endmacro %}

{% macro drop_schema(relation) %}
  {% do adapter.drop_schema(relation) %}
{% endmacro %}
