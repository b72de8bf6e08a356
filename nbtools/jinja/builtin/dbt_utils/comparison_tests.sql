{# Generic tests that compare a model with another. Some count their failures by `fail_calc`, not by rows. #}

{% test equal_rowcount(model, compare_model, group_by_columns=[]) %}
  {{ return(adapter.dispatch('test_equal_rowcount', 'dbt_utils')(model, compare_model, group_by_columns)) }}
{% endtest %}

{% macro default__test_equal_rowcount(model, compare_model, group_by_columns=[]) %}
  {{- config(fail_calc='coalesce(sum(diff_count), 0)') }}
select *, abs(count_a - count_b) as diff_count
from (
  {{ dbt_utils._paired_counts('equal_rowcount', {'count_a': model, 'count_b': compare_model}, group_by_columns) }}
) as counts
{% endmacro %}

{% test fewer_rows_than(model, compare_model, group_by_columns=[]) %}
  {{ return(adapter.dispatch('test_fewer_rows_than', 'dbt_utils')(model, compare_model, group_by_columns)) }}
{% endtest %}

{% macro default__test_fewer_rows_than(model, compare_model, group_by_columns=[]) %}
  {{- config(fail_calc='coalesce(sum(row_count_delta), 1)') }}
select
  *,
  case when count_our_model >= count_comparison_model
    then greatest(count_our_model - count_comparison_model, 1) else 0
  end as row_count_delta
from (
  {{ dbt_utils._paired_counts(
    'fewer_rows_than', {'count_our_model': model, 'count_comparison_model': compare_model}, group_by_columns
  ) }}
) as counts
{% endmacro %}

{# Each group's row count on both sides. The package adds a constant key, which stored failures show. #}
{% macro _paired_counts(test, counted, groups) -%}
  {%- set constant = 'id_dbtutils_test_' ~ test -%}
  select
    {% for key in [constant] + groups %}a.{{ key }} as {{ key }}_a, b.{{ key }} as {{ key }}_b, {% endfor %}
    {% for count in counted %}coalesce({{ count }}, 0) as {{ count }}{{ ', ' if loop.first }}{% endfor %}
  from
  {%- for count, relation in counted.items() %}
    (
      select {{ dbt_utils._leading(groups) }}1 as {{ constant }}, count(*) as {{ count }}
      from {{ relation }}
      {{ dbt_utils._grouping(groups) }}
      having count(*) > 0
    ) as {{ 'a full join' if loop.first else 'b' }}
  {%- endfor %}
    on true{% for group in groups %} and a.{{ group }} is not distinct from b.{{ group }}{% endfor %}
{%- endmacro %}

{% test equality(model, compare_model, compare_columns=none, exclude_columns=none, precision=none) %}
  {{ return(adapter.dispatch('test_equality', 'dbt_utils')(
    model, compare_model, compare_columns, exclude_columns, precision
  )) }}
{% endtest %}

{% macro default__test_equality(model, compare_model, compare_columns=none, exclude_columns=none, precision=none) %}
  {%- if compare_columns and exclude_columns -%}
    {{ exceptions.raise_compiler_error('equality takes compare_columns or exclude_columns, not both.') }}
  {%- endif -%}
  {#- Each row that differs counts once, and once more for each row that one side has over the other. -#}
  {{- config(fail_calc="count(*) + abs(coalesce(sum(case which_diff when 'a_minus_b' then 1 else -1 end), 0))") -}}
  {%- if not execute %}{{ return('') }}{% endif -%}
  {%- do dbt_utils._require_same_columns(model, compare_model, exclude_columns) if not compare_columns -%}
  {%- set columns = dbt_utils._compared_columns(model, compare_columns, exclude_columns, precision) | join(', ') -%}
  {%- set ours = 'select ' ~ columns ~ ' from ' ~ model -%}
  {%- set theirs = 'select ' ~ columns ~ ' from ' ~ compare_model %}
select 'a_minus_b' as which_diff, * from ({{ ours }} {{ dbt.except() }} {{ theirs }}) as only_ours
union all
select 'b_minus_a' as which_diff, * from ({{ theirs }} {{ dbt.except() }} {{ ours }}) as only_theirs
{% endmacro %}

{% macro _require_same_columns(model, compare_model, excluded) %}
  {% set names = [] %}
  {% for side in (model, compare_model) %}
    {% do names.append(set(dbt_utils._columns_to_compare(side) | map(attribute='name') | map('lower'))) %}
  {% endfor %}
  {% set unmatched = names[0].symmetric_difference(names[1]).difference((excluded or []) | map('lower')) %}
  {% if unmatched %}
    {{ exceptions.raise_compiler_error(
      'equality needs the same columns on both sides, but only one has ' ~ unmatched | sort | join(', ')
      ~ '. Choose with compare_columns or exclude_columns.'
    ) }}
  {% endif %}
{% endmacro %}

{# Under a `where` config, a model is the text of a subquery. #}
{% macro _columns_to_compare(model) %}
  {% do dbt_utils._is_ephemeral(model, 'equality') %}
  {{ return(adapter.columns_of_select('select * from ' ~ model) if model is string
            else adapter.get_columns_in_relation(model)) }}
{% endmacro %}

{% macro _compared_columns(model, chosen, excluded, precision) %}
  {% if chosen and not precision %}{{ return(chosen) }}{% endif %}
  {% set columns = dbt_utils._columns_to_compare(model) %}
  {% set chosen = (chosen or []) | map('lower') | list %}
  {% set excluded = (excluded or []) | map('lower') | list %}
  {% set compared = [] %}
  {% for column in columns if column.name | lower not in excluded and (not chosen or column.name | lower in chosen) %}
    {% if precision and (column.is_float() or column.is_numeric()) %}
      {% set exact = dbt.cast(column.quoted, dbt.type_numeric()) %}
      {% do compared.append('round(' ~ exact ~ ', ' ~ precision ~ ') as ' ~ column.quoted) %}
    {% else %}
      {% do compared.append(column.quoted) %}
    {% endif %}
  {% endfor %}
  {{ return(compared) }}
{% endmacro %}

{% test cardinality_equality(model, column_name, to, field) %}
  {{ return(adapter.dispatch('test_cardinality_equality', 'dbt_utils')(model, column_name, to, field)) }}
{% endtest %}

{% macro default__test_cardinality_equality(model, column_name, to, field) %}
with our_counts as (
  select {{ column_name }}, count(*) as num_rows from {{ model }} group by {{ column_name }}
), their_counts as (
  select {{ field }}, count(*) as num_rows from {{ to }} group by {{ field }}
)
(select * from our_counts {{ dbt.except() }} select * from their_counts)
union all
(select * from their_counts {{ dbt.except() }} select * from our_counts)
{% endmacro %}

{% test relationships_where(model, column_name, to, field, from_condition='1=1', to_condition='1=1') %}
  {{ return(adapter.dispatch('test_relationships_where', 'dbt_utils')(
    model, column_name, to, field, from_condition, to_condition
  )) }}
{% endtest %}

{% macro default__test_relationships_where(model, column_name, to, field, from_condition='1=1', to_condition='1=1') %}
select child.id, parent.id as right_id
from (
  select {{ column_name }} as id from {{ model }} where {{ column_name }} is not null and {{ from_condition }}
) as child
left join (
  select {{ field }} as id from {{ to }} where {{ field }} is not null and {{ to_condition }}
) as parent on parent.id = child.id
where parent.id is null
{% endmacro %}
