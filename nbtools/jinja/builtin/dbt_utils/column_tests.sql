{# Generic tests of one column. Each selects its failures under the package's column names. #}

{% test accepted_range(model, column_name, min_value=none, max_value=none, inclusive=true) %}
  {{ return(adapter.dispatch('test_accepted_range', 'dbt_utils')(
    model, column_name, min_value, max_value, inclusive
  )) }}
{% endtest %}

{% macro default__test_accepted_range(model, column_name, min_value=none, max_value=none, inclusive=true) %}
select *
from {{ model }}
where false
  {%- if min_value is not none %}
  or not {{ column_name }} {{ '>=' if inclusive else '>' }} {{ min_value }}
  {%- endif %}
  {%- if max_value is not none %}
  or not {{ column_name }} {{ '<=' if inclusive else '<' }} {{ max_value }}
  {%- endif %}
{% endmacro %}

{% test not_accepted_values(model, column_name, values, quote=true) %}
  {{ return(adapter.dispatch('test_not_accepted_values', 'dbt_utils')(model, column_name, values, quote)) }}
{% endtest %}

{% macro default__test_not_accepted_values(model, column_name, values, quote=true) %}
select distinct value_field
from (select {{ column_name }} as value_field from {{ model }}) as tested
where value_field in ({{ dbt.value_list(values, quote) }})
{% endmacro %}

{% test not_empty_string(model, column_name, trim_whitespace=true) %}
  {{ return(adapter.dispatch('test_not_empty_string', 'dbt_utils')(model, column_name, trim_whitespace)) }}
{% endtest %}

{% macro default__test_not_empty_string(model, column_name, trim_whitespace=true) %}
  {%- set text = 'trim(' ~ column_name ~ ')' if trim_whitespace else column_name %}
select {{ text }} as {{ column_name }}
from {{ model }}
where {{ text }} = ''
{% endmacro %}

{% test at_least_one(model, column_name, group_by_columns=[]) %}
  {{ return(adapter.dispatch('test_at_least_one', 'dbt_utils')(model, column_name, group_by_columns)) }}
{% endtest %}

{% macro default__test_at_least_one(model, column_name, group_by_columns=[]) %}
select {{ dbt_utils._leading(group_by_columns) }}count({{ column_name }}) as filler_column
from {{ model }}
{{ dbt_utils._grouping(group_by_columns) }}
having count({{ column_name }}) = 0
{% endmacro %}

{% test not_constant(model, column_name, group_by_columns=[]) %}
  {{ return(adapter.dispatch('test_not_constant', 'dbt_utils')(model, column_name, group_by_columns)) }}
{% endtest %}

{% macro default__test_not_constant(model, column_name, group_by_columns=[]) %}
select {{ dbt_utils._leading(group_by_columns) }}count(distinct {{ column_name }}) as filler_column
from {{ model }}
{{ dbt_utils._grouping(group_by_columns) }}
having count(distinct {{ column_name }}) = 1
{% endmacro %}

{# The package passes column_name, at_least and at_most by keyword, and overrides expect that. #}
{% test not_null_proportion(model, group_by_columns=[]) %}
  {{ return(adapter.dispatch('test_not_null_proportion', 'dbt_utils')(model, group_by_columns, **kwargs)) }}
{% endtest %}

{% macro default__test_not_null_proportion(model, group_by_columns, column_name=none, at_least=none, at_most=1) %}
  {%- if column_name is none or at_least is none -%}
    {{ exceptions.raise_compiler_error('not_null_proportion needs a column and at_least, such as at_least: 0.95.') }}
  {%- endif %}
select *
from (
  select {{ dbt_utils._leading(group_by_columns) }}count({{ column_name }}) / nullif(count(*), 0) as not_null_proportion
  from {{ model }}
  {{ dbt_utils._grouping(group_by_columns) }}
) as shares
where not_null_proportion not between {{ at_least }} and {{ at_most }}
{% endmacro %}

{% test sequential_values(model, column_name, interval=1, datepart=none, group_by_columns=[]) %}
  {{ return(adapter.dispatch('test_sequential_values', 'dbt_utils')(
    model, column_name, interval, datepart, group_by_columns
  )) }}
{% endtest %}

{% macro default__test_sequential_values(model, column_name, interval=1, datepart=none, group_by_columns=[]) %}
  {%- set previous = 'previous_' ~ dbt_utils.slugify(column_name) %}
select *
from (
  select
    {{ dbt_utils._leading(group_by_columns) }}{{ column_name }},
    lag({{ column_name }}) over (
      {{ dbt_utils._grouping(group_by_columns, 'partition by') }} order by {{ column_name }}
    ) as {{ previous }}
  from {{ model }}
) as steps
  {%- if datepart %}
where cast({{ column_name }} as {{ dbt.type_timestamp() }})
  <> cast({{ dbt.dateadd(datepart, interval, previous) }} as {{ dbt.type_timestamp() }})
  {%- else %}
where {{ column_name }} <> {{ previous }} + {{ interval }}
  {%- endif %}
{% endmacro %}

{% macro _leading(columns) -%}
  {% for column in columns %}{{ column }}, {% endfor %}
{%- endmacro %}

{% macro _grouping(columns, clause='group by') -%}
  {{ clause ~ ' ' ~ columns | join(', ') if columns }}
{%- endmacro %}
