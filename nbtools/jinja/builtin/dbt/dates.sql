{# Cross-database dates, times and series. #}

{% macro current_timestamp() %}
  {{ return(adapter.dispatch('current_timestamp', 'dbt')()) }}
{% endmacro %}

{% macro default__current_timestamp() %}now(){% endmacro %}

{% macro current_timestamp_backcompat() %}
  {{ return(adapter.dispatch('current_timestamp_backcompat', 'dbt')()) }}
{% endmacro %}

{% macro default__current_timestamp_backcompat() %}cast(now() as timestamp){% endmacro %}

{% macro current_timestamp_in_utc_backcompat() %}
  {{ return(adapter.dispatch('current_timestamp_in_utc_backcompat', 'dbt')()) }}
{% endmacro %}

{% macro duckdb__current_timestamp_in_utc_backcompat() %}timezone('utc', now()){% endmacro %}

{% macro snapshot_get_time() %}
  {{ return(adapter.dispatch('snapshot_get_time', 'dbt')()) }}
{% endmacro %}

{% macro default__snapshot_get_time() %}cast({{ current_timestamp() }} as timestamp){% endmacro %}

{% macro py_current_timestring() %}
  {{ return(modules.datetime.datetime.now().strftime('%Y%m%d%H%M%S%f')) }}
{% endmacro %}

{% macro convert_datetime(date_str, date_fmt) %}
  {% set message = 'The date %r is not written as %r.' % (date_str, date_fmt) %}
  {{ return(try_or_compiler_error(message, modules.datetime.datetime.strptime, date_str | trim, date_fmt)) }}
{% endmacro %}

{# Every day from the first to the last, as text or, with no out_fmt, as datetimes. #}
{% macro dates_in_range(start_date_str, end_date_str=none, in_fmt='%Y%m%d', out_fmt='%Y%m%d') %}
  {% set first = convert_datetime(start_date_str, in_fmt) %}
  {% set last = first if end_date_str is none else convert_datetime(end_date_str, in_fmt) %}
  {% if last < first %}
    {{ exceptions.raise_compiler_error('The range ends on %s, before it starts on %s.' % (last, first)) }}
  {% endif %}
  {% set days = [] %}
  {% for offset in range((last - first).days + 1) %}
    {% set day = first + modules.datetime.timedelta(offset) %}
    {% do days.append(day.strftime(out_fmt) if out_fmt else day) %}
  {% endfor %}
  {{ return(days) }}
{% endmacro %}

{# The days of 'FIRST,LAST', or the one day given. #}
{% macro partition_range(raw_partition_date, date_fmt='%Y%m%d') %}
  {{ return(dates_in_range(*(raw_partition_date | string).split(',', 1), in_fmt=date_fmt)) }}
{% endmacro %}

{% macro date(year, month, day) %}
  {{ return(adapter.dispatch('date', 'dbt')(year, month, day)) }}
{% endmacro %}

{% macro default__date(year, month, day) -%}
  make_date({{ year }}, {{ month }}, {{ day }})
{%- endmacro %}

{% macro date_trunc(datepart, date) %}
  {{ return(adapter.dispatch('date_trunc', 'dbt')(datepart, date)) }}
{% endmacro %}

{% macro default__date_trunc(datepart, date) -%}
  date_trunc('{{ datepart }}', {{ date }})
{%- endmacro %}

{% macro dateadd(datepart, interval, from_date_or_timestamp) %}
  {{ return(adapter.dispatch('dateadd', 'dbt')(datepart, interval, from_date_or_timestamp)) }}
{% endmacro %}

{% macro default__dateadd(datepart, interval, from_date_or_timestamp) -%}
  {%- set unit = {'quarter': '3 month', 'week': '7 day'}.get(datepart | lower, '1 ' ~ datepart) -%}
  ({{ dbt._typed(from_date_or_timestamp, 'timestamp') }} + cast({{ interval }} as bigint) * interval {{ unit }})
{%- endmacro %}

{# A bare string plus an interval is ambiguous, so the string is given its type. #}
{% macro _typed(moment, type) -%}
  {{ type ~ ' ' if modules.re.fullmatch("'[^']*'", moment | trim) }}{{ moment }}
{%- endmacro %}

{% macro datediff(first_date, second_date, datepart) %}
  {{ return(adapter.dispatch('datediff', 'dbt')(first_date, second_date, datepart)) }}
{% endmacro %}

{% macro duckdb__datediff(first_date, second_date, datepart) -%}
  {%- set start = 'cast(' ~ first_date ~ ' as timestamp)' -%}
  {%- set end = 'cast(' ~ second_date ~ ' as timestamp)' -%}
  {%- if datepart == 'week' -%}
    {#- Whole weeks, and one more if the days left over cross into a Sunday. -#}
    (date_diff('day', {{ start }}, {{ end }}) // 7
      + cast(dayofweek({{ start }}) > dayofweek({{ end }}) as integer)
      - cast({{ start }} > {{ end }} as integer))
  {%- else -%}
    date_diff('{{ datepart }}', {{ start }}, {{ end }})
  {%- endif -%}
{%- endmacro %}

{% macro last_day(date, datepart) %}
  {{ return(adapter.dispatch('last_day', 'dbt')(date, datepart)) }}
{% endmacro %}

{% macro default__last_day(date, datepart) -%}
  {{ dbt.default_last_day(date, datepart) }}
{%- endmacro %}

{% macro default_last_day(date, datepart) -%}
  {%- set next_period = dbt.dateadd(datepart, 1, dbt.date_trunc(datepart, date)) -%}
  cast({{ dbt.dateadd('day', -1, next_period) }} as date)
{%- endmacro %}

{% macro get_intervals_between(start_date, end_date, datepart) %}
  {{ return(adapter.dispatch('get_intervals_between', 'dbt')(start_date, end_date, datepart)) }}
{% endmacro %}

{% macro default__get_intervals_between(start_date, end_date, datepart) %}
  {% set answer = run_query('select ' ~ dbt.datediff(start_date, end_date, datepart)) %}
  {{ return(answer.rows[0][0] if execute else 1) }}
{% endmacro %}

{% macro get_powers_of_two(upper_bound) %}
  {{ return(adapter.dispatch('get_powers_of_two', 'dbt')(upper_bound)) }}
{% endmacro %}

{% macro default__get_powers_of_two(upper_bound) %}
  {% if upper_bound <= 0 %}
    {{ exceptions.raise_compiler_error('The upper bound must be positive, but it is ' ~ upper_bound ~ '.') }}
  {% endif %}
  {% for power in range(1, 100) %}
    {% if 2 ** power >= upper_bound %}{{ return(power) }}{% endif %}
  {% endfor %}
{% endmacro %}

{% macro generate_series(upper_bound) %}
  {{ return(adapter.dispatch('generate_series', 'dbt')(upper_bound)) }}
{% endmacro %}

{% macro duckdb__generate_series(upper_bound) -%}
  select generated_number from generate_series(1, {{ upper_bound }}) as series(generated_number)
{%- endmacro %}

{% macro date_spine(datepart, start_date, end_date) %}
  {{ return(adapter.dispatch('date_spine', 'dbt')(datepart, start_date, end_date)) }}
{% endmacro %}

{% macro default__date_spine(datepart, start_date, end_date) -%}
  {{ dbt.spine_of_periods(datepart, start_date, end_date, dbt.get_intervals_between(start_date, end_date, datepart)) }}
{%- endmacro %}

{# The first `periods` steps from the start, none of them past the end. #}
{% macro spine_of_periods(datepart, start_date, end_date, periods) -%}
select *
from (
  select {{ dbt.dateadd(datepart, 'generated_number - 1', start_date) }} as date_{{ datepart }}
  from ({{ dbt.generate_series(periods) }}) as steps
) as spine
where date_{{ datepart }} <= {{ end_date }}
{% endmacro %}
