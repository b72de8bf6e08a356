{# Generic tests of a model's rows. #}

{% test expression_is_true(model, expression, column_name=none) %}
  {{ return(adapter.dispatch('test_expression_is_true', 'dbt_utils')(model, expression, column_name)) }}
{% endtest %}

{% macro default__test_expression_is_true(model, expression, column_name=none) %}
select {{ '*' if should_store_failures() else '1' }}
from {{ model }}
where not ({{ column_name ~ ' ' if column_name is not none }}{{ expression }})
{% endmacro %}

{% test unique_combination_of_columns(model, combination_of_columns, quote_columns=false) %}
  {{ return(adapter.dispatch('test_unique_combination_of_columns', 'dbt_utils')(
    model, combination_of_columns, quote_columns
  )) }}
{% endtest %}

{% macro default__test_unique_combination_of_columns(model, combination_of_columns, quote_columns=false) %}
  {%- set names = dbt_utils._field_list(combination_of_columns, 'unique_combination_of_columns') -%}
  {%- set columns = dbt.get_quoted_csv(names) if quote_columns else names | join(', ') %}
select {{ columns }}
from {{ model }}
group by {{ columns }}
having count(*) > 1
{% endmacro %}

{% test recency(model, field, datepart, interval, ignore_time_component=false, group_by_columns=[]) %}
  {{ return(adapter.dispatch('test_recency', 'dbt_utils')(
    model, field, datepart, interval, ignore_time_component, group_by_columns
  )) }}
{% endtest %}

{% macro default__test_recency(model, field, datepart, interval, ignore_time_component=false, group_by_columns=[]) %}
  {%- set earliest = dbt.dateadd(datepart, '-(' ~ interval ~ ')', dbt.current_timestamp()) -%}
  {%- set latest = 'max(' ~ field ~ ')' %}
select *
from (
  select
    {{ dbt_utils._leading(group_by_columns) }}
    {{ dbt.cast(latest, 'date') if ignore_time_component else latest }} as most_recent,
    {{ dbt.cast(earliest, 'date' if ignore_time_component else dbt.type_timestamp()) }} as threshold
  from {{ model }}
  {{ dbt_utils._grouping(group_by_columns) }}
) as ages
where most_recent < threshold{{ ' or most_recent is null' if not flags.EMPTY }}
{% endmacro %}

{% test mutually_exclusive_ranges(
  model, lower_bound_column, upper_bound_column, partition_by=none, gaps='allowed', zero_length_range_allowed=false
) %}
  {{ return(adapter.dispatch('test_mutually_exclusive_ranges', 'dbt_utils')(
    model, lower_bound_column, upper_bound_column, partition_by, gaps, zero_length_range_allowed
  )) }}
{% endtest %}

{% macro default__test_mutually_exclusive_ranges(
  model, lower_bound_column, upper_bound_column, partition_by=none, gaps='allowed', zero_length_range_allowed=false
) %}
  {%- set comparisons = {'not_allowed': '=', 'allowed': '<=', 'required': '<'} -%}
  {%- set words = {'=': 'equal_to', '<=': 'less_than_or_equal_to', '<': 'less_than'} -%}
  {%- if gaps not in comparisons -%}
    {{ exceptions.raise_compiler_error("gaps is 'allowed', 'not_allowed' or 'required', not " ~ gaps | pprint ~ '.') }}
  {%- endif -%}
  {%- set within = '<=' if zero_length_range_allowed else '<' -%}
  {%- set well_formed = 'lower_bound_' ~ words[within] ~ '_upper_bound' -%}
  {%- set well_spaced = 'upper_bound_' ~ words[comparisons[gaps]] ~ '_next_lower_bound' -%}
  {%- set partition = 'partition by ' ~ partition_by if partition_by else '' %}
select *
from (
  select
    *,
    coalesce(lower_bound {{ within }} upper_bound, false) as {{ well_formed }},
    coalesce(upper_bound {{ comparisons[gaps] }} next_lower_bound, is_last_record) as {{ well_spaced }}
  from (
    select
      {{ partition_by ~ ' as partition_by_col,' if partition_by }}
      {{ lower_bound_column }} as lower_bound,
      {{ upper_bound_column }} as upper_bound,
      lead({{ lower_bound_column }}) over (
        {{ partition }} order by {{ lower_bound_column }}, {{ upper_bound_column }}
      ) as next_lower_bound,
      row_number() over (
        {{ partition }} order by {{ lower_bound_column }} desc, {{ upper_bound_column }} desc
      ) = 1 as is_last_record
    from {{ model }}
  ) as neighbours
) as verdicts
where not {{ well_formed }} or not {{ well_spaced }}
{% endmacro %}
