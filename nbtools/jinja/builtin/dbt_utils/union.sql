{# union_relations, and the check that its casts change no value. #}

{% macro union_relations(
  relations, column_override=none, include=[], exclude=[], source_column_name='_dbt_source_relation', where=none
) %}
  {{ return(adapter.dispatch('union_relations', 'dbt_utils')(
    relations, column_override, include, exclude, source_column_name, where
  )) }}
{% endmacro %}

{% macro default__union_relations(
  relations, column_override=none, include=[], exclude=[], source_column_name='_dbt_source_relation', where=none
) -%}
  {%- if include and exclude -%}
    {{ exceptions.raise_compiler_error('union_relations takes include or exclude, not both.') }}
  {%- endif -%}
  {%- if not execute %}{{ return('') }}{% endif -%}

  {%- set overrides = column_override or {} -%}
  {%- set included = (include or []) | map('lower') | list -%}
  {%- set excluded = (exclude or []) | map('lower') | list -%}
  {%- set types = {} -%}
  {%- set branches = [] -%}
  {%- for relation in relations -%}
    {%- do dbt_utils._require_stored(relation, 'union_relations') -%}
    {%- set own = {} -%}
    {%- for column in adapter.get_columns_in_relation(relation)
          if column.name | lower not in excluded and (not included or column.name | lower in included) -%}
      {%- do own.update({column.name: column}) -%}
      {%- do types.setdefault(column.name, column) -%}
    {%- endfor -%}
    {%- do branches.append((relation, own)) -%}
  {%- endfor -%}

  {%- if flags.WHICH != 'compile' and (not branches or (not types and (include or exclude))) -%}
    {{ exceptions.raise_compiler_error(
      'union_relations has no columns left after include or exclude.' if branches
      else 'union_relations was given no relations. If a pattern chose them, it matched nothing.'
    ) }}
  {%- endif -%}

  {%- for relation, own in branches -%}
    {%- set added = [] -%}
    {%- set items = [] -%}
    {%- if source_column_name is not none -%}
      {%- do added.append(dbt.cast(dbt._text(relation.render()), dbt.type_string()) ~ ' as ' ~ source_column_name) -%}
      {%- do items.extend(added) -%}
    {%- endif -%}
    {%- for name, first in types.items() -%}
      {%- set quoted = adapter.quote(name) -%}
      {%- set type = overrides.get(name, first.data_type) -%}
      {%- do items.append('cast(' ~ (quoted if name in own else 'null') ~ ' as ' ~ type ~ ') as ' ~ quoted) -%}
      {%- if name not in own %}{% do added.append(items[-1]) %}{% endif -%}
    {%- endfor -%}
    {%- for name, column in own.items() if name not in overrides and column.dtype != types[name].dtype -%}
      {%- do dbt_utils._refuse_changed_values(relation, column, types[name], where, added) -%}
    {%- endfor -%}
(
  select
    {{ items | join(',\n    ') }}
  from {{ relation }}
  {%- if where %}
  where {{ where }}
  {%- endif %}
)
{{ 'union all\n' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{# `added` are the columns that the union makes up for this relation: `where` may name them. #}
{% macro _refuse_changed_values(relation, column, first, where, added) %}
  {% if first.is_string() or column.dtype == '"NULL"' %}{{ return('') }}{% endif %}
  {% set converted = dbt.safe_cast(column.quoted, first.data_type) %}
  {% set search -%}
select {{ ([dbt.cast(column.quoted, dbt.type_string()), dbt.cast(converted, dbt.type_string())] + added) | join(', ') }}
from {{ relation }}
where {{ column.quoted }} is not null
  and not coalesce({{ dbt_utils._survives_cast(column, first, converted) }}, false)
  {%- if where %}
  and ({{ where }}
  )
  {%- endif %}
limit 1
  {%- endset %}
  {% for row in run_query(search).rows %}
    {{ exceptions.raise_compiler_error(
      "union_relations would change a value of column '" ~ column.name ~ "'. The first relation that has it makes it "
      ~ first.dtype ~ ', but in ' ~ relation ~ ' it is ' ~ column.dtype ~ ' and holds ' ~ row[0] ~ ', which '
      ~ ('does not fit' if row[1] is none else 'would become ' ~ row[1])
      ~ '. Choose a type that holds both: column_override=' ~ {column.name: column.dtype} ~ '.'
    ) }}
  {% endfor %}
{% endmacro %}

{# A value survives if it can be cast back. Text has many spellings of one value, so it is compared by meaning. #}
{% macro _survives_cast(column, first, converted) -%}
  {%- set original = column.quoted -%}
  {%- if not column.is_string() -%}
    {{ dbt.safe_cast(converted, column.data_type) }} = {{ original }}
  {%- elif first.is_number() or first.dtype.upper().startswith('DECIMAL') -%}
    cast({{ dbt.cast(converted, dbt.type_string()) }} as double) = {{ dbt.safe_cast(original, 'double') }}
    and substring({{ original }}, 1, 2) not between '00' and '09'
  {%- elif first.dtype | upper == 'DATE' -%}
    cast({{ converted }} as timestamp) = {{ dbt.safe_cast(original, 'timestamp') }}
  {%- else -%}
    {{ converted }} is not null
  {%- endif -%}
{%- endmacro %}
