{# dbt's four generic tests. Column names are dbt's: `fail_calc` and stored failures depend on them. #}

{% test unique(model, column_name) %}
  {{ return(adapter.dispatch('test_unique', 'dbt')(model, column_name)) }}
{% endtest %}

{% macro default__test_unique(model, column_name) %}
select unique_field, count(*) as n_records
from (select {{ column_name }} as unique_field from {{ model }}) as tested
group by unique_field
having count(unique_field) > 1
{% endmacro %}

{% test not_null(model, column_name) %}
  {{ return(adapter.dispatch('test_not_null', 'dbt')(model, column_name)) }}
{% endtest %}

{% macro default__test_not_null(model, column_name) %}
select *
from {{ model }}
where {{ column_name }} is null
{% endmacro %}

{% test accepted_values(model, column_name, values, quote=true) %}
  {{ return(adapter.dispatch('test_accepted_values', 'dbt')(model, column_name, values, quote)) }}
{% endtest %}

{% macro default__test_accepted_values(model, column_name, values, quote=true) %}
select value_field, count(*) as n_records
from (select {{ column_name }} as value_field from {{ model }}) as tested
where value_field not in ({{ dbt.value_list(values, quote) }})
group by value_field
{% endmacro %}

{% test relationships(model, column_name, to, field) %}
  {{ return(adapter.dispatch('test_relationships', 'dbt')(model, column_name, to, field)) }}
{% endtest %}

{% macro default__test_relationships(model, column_name, to, field) %}
select child.from_field
from (select {{ column_name }} as from_field from {{ model }}) as child
where child.from_field is not null
  and not exists (
    select 1 from (select {{ field }} as to_field from {{ to }}) as parent
    where parent.to_field = child.from_field
  )
{% endmacro %}

{# The inside of `in (...)`. A quote is doubled unless its author has already doubled it, as dbt needs. #}
{% macro value_list(values, quote) -%}
  {%- for value in values -%}
    {{ "'" ~ modules.re.sub("''?", "''", value | string) ~ "'" if quote else value }}{{ ', ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{% macro get_where_subquery(relation) %}
  {{ return(adapter.dispatch('get_where_subquery', 'dbt')(relation)) }}
{% endmacro %}

{% macro default__get_where_subquery(relation) %}
  {% set where = config.get('where') %}
  {{ return('(select * from ' ~ relation ~ ' where ' ~ where ~ ') dbt_subquery' if where else relation) }}
{% endmacro %}
