{# Runs of numbers and dates. #}

{% macro get_powers_of_two(upper_bound) %}
  {{ return(adapter.dispatch('get_powers_of_two', 'dbt_utils')(upper_bound)) }}
{% endmacro %}

{% macro default__get_powers_of_two(upper_bound) %}
  {{ return(dbt.get_powers_of_two(upper_bound)) }}
{% endmacro %}

{% macro generate_series(upper_bound) %}
  {{ return(adapter.dispatch('generate_series', 'dbt_utils')(upper_bound)) }}
{% endmacro %}

{# The package's numbers are doubles, and a model's column types follow from that. #}
{% macro default__generate_series(upper_bound) -%}
  {%- if upper_bound is not number or upper_bound <= 0 -%}
    {%- if execute or upper_bound is number -%}
      {{ exceptions.raise_compiler_error(
        'generate_series needs a positive number as its upper bound, but was given ' ~ upper_bound | pprint ~ '.'
      ) }}
    {%- endif -%}
    {{ return('') }}
  {%- endif -%}
select cast(generated_number as double) as generated_number
from ({{ dbt.generate_series(upper_bound | int) }}) as series
order by generated_number
{% endmacro %}

{% macro get_intervals_between(start_date, end_date, datepart) %}
  {{ return(adapter.dispatch('get_intervals_between', 'dbt_utils')(start_date, end_date, datepart)) }}
{% endmacro %}

{% macro default__get_intervals_between(start_date, end_date, datepart) %}
  {{ return(dbt.get_intervals_between(start_date, end_date, datepart)) }}
{% endmacro %}

{% macro date_spine(datepart, start_date, end_date) %}
  {{ return(adapter.dispatch('date_spine', 'dbt_utils')(datepart, start_date, end_date)) }}
{% endmacro %}

{% macro default__date_spine(datepart, start_date, end_date) -%}
  {%- set periods = dbt_utils.get_intervals_between(start_date, end_date, datepart) -%}
  {%- if periods is none or periods <= 0 -%}
    {{ exceptions.raise_compiler_error(
      'date_spine needs an end_date at least one ' ~ datepart ~ ' after its start_date, but from '
      ~ start_date ~ ' to ' ~ end_date ~ ' is ' ~ ('NULL' if periods is none else periods) ~ '.'
    ) }}
  {%- endif -%}
  {{ dbt.spine_of_periods(datepart, start_date, end_date, periods) }}
{%- endmacro %}
