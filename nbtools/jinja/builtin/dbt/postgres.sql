{# The cross-database macros in PostgreSQL's SQL, for models of that dialect or Redshift's. #}

{% macro postgres__current_timestamp_in_utc_backcompat() %}(now() at time zone 'utc'){% endmacro %}

{% macro postgres__safe_cast(field, type) -%}
  cast({{ field }} as {{ type }})
{%- endmacro %}

{% macro postgres__listagg(measure, delimiter_text="','", order_by_clause=none, limit_num=none) -%}
  {%- if limit_num -%}
    array_to_string((array_agg({{ measure }} {{ order_by_clause or '' }}))[1:{{ limit_num }}], {{ delimiter_text }})
  {%- else -%}
    string_agg({{ measure }}, {{ delimiter_text }} {{ order_by_clause or '' }})
  {%- endif -%}
{%- endmacro %}

{% macro postgres__array_construct(inputs=[], data_type='integer') -%}
  array[{{ inputs | join(', ') }}]{{ '::' ~ data_type ~ '[]' if not inputs }}
{%- endmacro %}

{% macro postgres__array_concat(array_1, array_2) -%}
  array_cat({{ array_1 }}, {{ array_2 }})
{%- endmacro %}

{% macro postgres__dateadd(datepart, interval, from_date_or_timestamp) -%}
  ({{ dbt._typed(from_date_or_timestamp, 'timestamp') }} + interval '1 {{ datepart }}' * ({{ interval }}))
{%- endmacro %}

{# Boundaries crossed. Weeks start on Sunday. #}
{% macro postgres__datediff(first_date, second_date, datepart) -%}
  {%- set months = {'year': 12, 'quarter': 3, 'month': 1} -%}
  {%- set seconds = {'week': 604800, 'day': 86400, 'hour': 3600, 'minute': 60, 'second': 1,
      'millisecond': 0.001, 'microsecond': 0.000001} -%}
  cast((
  {%- for moment in (second_date, first_date) -%}
    {%- set shift = " + interval '1 day'" if datepart == 'week' else '' -%}
    {%- set start = "date_trunc('%s', cast(%s as timestamp)%s)" % (datepart, moment, shift) -%}
    {%- if datepart in months -%}
      (extract(year from {{ start }}) * 12 + extract(month from {{ start }}))
    {%- else -%}
      extract(epoch from {{ start }})
    {%- endif -%}
    {{ ' - ' if loop.first }}
  {%- endfor -%}
  ) / {{ months.get(datepart) or seconds[datepart] }} as bigint)
{%- endmacro %}

{% macro postgres__generate_series(upper_bound) -%}
  select generated_number from generate_series(1, {{ upper_bound }}) as series(generated_number)
{%- endmacro %}
