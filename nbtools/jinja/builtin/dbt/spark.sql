{# The cross-database macros on Spark, written to give the rows that they give on DuckDB. #}

{% macro spark__get_incremental_default_sql(arg_dict) %}
  {% do return(get_incremental_delete_insert_sql(arg_dict)) %}
{% endmacro %}

{% macro spark__get_delete_insert_merge_sql() %}
  {% do return(dbt.duckdb__get_delete_insert_merge_sql(*varargs)) %}
{% endmacro %}

{% macro spark__get_merge_sql() %}
  {% do return(dbt.duckdb__get_merge_sql(*varargs)) %}
{% endmacro %}

{% macro spark__type_string() %}string{% endmacro %}

{% macro spark__any_value(expression) -%}
  first({{ expression }})
{%- endmacro %}

{% macro spark__escape_single_quotes(expression) -%}
  {{ expression | replace('\\', '\\\\') | replace("'", "\\'") }}
{%- endmacro %}

{% macro spark__split_part(string_text, delimiter_text, part_number) -%}
  try_element_at(split({{ string_text }}, '\\Q' || {{ delimiter_text }} || '\\E'), {{ part_number }})
{%- endmacro %}

{% macro spark__listagg(measure, delimiter_text="','", order_by_clause=none, limit_num=none) -%}
  {%- set order = ' within group (' ~ order_by_clause ~ ')' if order_by_clause else '' -%}
  {%- set text = 'cast(' ~ measure ~ ' as string)' -%}
  {%- if limit_num -%}
    array_join(slice(split(listagg({{ text }}, '\u0000'){{ order }}, '\u0000'), 1, {{ limit_num }}), {{ delimiter_text }})
  {%- else -%}
    listagg({{ measure }}, {{ delimiter_text }}){{ order }}
  {%- endif -%}
{%- endmacro %}

{% macro spark__array_construct(inputs=[], data_type='integer') -%}
  {{ 'array(' ~ inputs | join(', ') ~ ')' if inputs else 'cast(array() as array<' ~ data_type ~ '>)' }}
{%- endmacro %}

{% macro spark__array_concat(array_1, array_2) -%}
  concat({{ array_1 }}, {{ array_2 }})
{%- endmacro %}

{% macro spark__current_timestamp_in_utc_backcompat() -%}
  convert_timezone('UTC', localtimestamp())
{%- endmacro %}

{% macro spark__dateadd(datepart, interval, from_date_or_timestamp) -%}
  timestampadd({{ datepart }}, cast({{ interval }} as bigint), {{ dbt._typed(from_date_or_timestamp, 'timestamp_ntz') }})
{%- endmacro %}

{# Boundaries crossed, where Spark's own function counts whole units. Weeks start on Sunday. #}
{% macro spark__datediff(first_date, second_date, datepart) -%}
  timestampdiff({{ datepart }}
  {%- for moment in (first_date, second_date) -%}
    , date_trunc('{{ datepart }}', cast({{ moment }} as timestamp){{ ' + interval 1 day' if datepart == 'week' }})
  {%- endfor -%}
  )
{%- endmacro %}

{% macro spark__generate_series(upper_bound) -%}
  select id as generated_number from range(1, {{ upper_bound }} + 1)
{%- endmacro %}
