{# Macros that write part of a select. #}

{% macro star(
  from, relation_alias=false, except=[], prefix='', suffix='', quote_identifiers=true, unquote_aliases=false, rename={}
) %}
  {{ return(adapter.dispatch('star', 'dbt_utils')(
    from, relation_alias, except, prefix, suffix, quote_identifiers, unquote_aliases, rename
  )) }}
{% endmacro %}

{% macro default__star(
  from, relation_alias=false, except=[], prefix='', suffix='', quote_identifiers=true, unquote_aliases=false, rename={}
) %}
  {% do dbt_utils._require_stored(from, 'star') %}
  {% if not execute %}{{ return('*') }}{% endif %}

  {% set new_names = {} %}
  {% for old, new in rename.items() %}{% do new_names.update({old | lower: new}) %}{% endfor %}
  {% set qualifier = relation_alias ~ '.' if relation_alias else '' %}
  {% set items = [] %}
  {% for name in dbt_utils.get_filtered_columns_in_relation(from, except) %}
    {% set item = qualifier ~ (adapter.quote(name) if quote_identifiers else name) %}
    {% set alias = prefix ~ name ~ suffix %}
    {% if name | lower in new_names %}
      {% do items.append(item ~ ' as ' ~ new_names[name | lower]) %}
    {% elif quote_identifiers and unquote_aliases %}
      {% do items.append(item ~ ' as ' ~ alias) %}
    {% elif alias != name %}
      {% do items.append(item ~ ' as ' ~ (adapter.quote(alias) if quote_identifiers else alias)) %}
    {% else %}
      {% do items.append(item) %}
    {% endif %}
  {% endfor %}
  {% if items %}{{ return(items | join(',\n  ')) }}{% endif %}
  {{ return(('* ' if flags.WHICH == 'compile' else '') ~ '/* star() found no columns: not built, or all left out */') }}
{% endmacro %}

{% macro pivot(
  column, values, alias=true, agg='sum', cmp='=', prefix='', suffix='',
  then_value=1, else_value=0, quote_identifiers=true, distinct=false
) %}
  {{ return(adapter.dispatch('pivot', 'dbt_utils')(
    column, values, alias, agg, cmp, prefix, suffix, then_value, else_value, quote_identifiers, distinct
  )) }}
{% endmacro %}

{% macro default__pivot(
  column, values, alias=true, agg='sum', cmp='=', prefix='', suffix='',
  then_value=1, else_value=0, quote_identifiers=true, distinct=false
) -%}
  {%- if values is none and execute -%}
    {{ exceptions.raise_compiler_error(
      'pivot needs a list of values, but was given None. get_column_values gives None when it finds no rows: '
      ~ 'pass it default=[].'
    ) }}
  {%- endif -%}
  {%- for value in values or [] -%}
    {%- set name = prefix ~ value ~ suffix -%}
    {{ agg }}({{ 'distinct ' if distinct }}case when {{ column }} {{ cmp }} '{{ dbt.escape_single_quotes(value) }}'
    {{- ' ' }}then {{ then_value }} else {{ else_value }} end)
    {%- if alias %} as {{ adapter.quote(name) if quote_identifiers else dbt_utils.slugify(name) }}{% endif -%}
    {{ ',\n  ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{% macro nullcheck(cols) %}
  {{ return(adapter.dispatch('nullcheck', 'dbt_utils')(cols)) }}
{% endmacro %}

{% macro default__nullcheck(cols) -%}
  {%- for col in cols -%}
    {%- set name = adapter.quote(col.name) -%}
    {{ 'nullif(' ~ name ~ ", '') as " if col.is_string() }}{{ name }}{{ ',\n  ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{% macro group_by(n) %}
  {{ return(adapter.dispatch('group_by', 'dbt_utils')(n)) }}
{% endmacro %}

{% macro default__group_by(n) -%}
  group by {{ range(1, n + 1) | join(',') }}
{%- endmacro %}
