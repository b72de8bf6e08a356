{# Checks of arguments. Other packages call the first two by these names. #}

{% macro _is_relation(obj, macro) %}
  {% if obj is string or obj.identifier is not defined %}
    {{ exceptions.raise_compiler_error(
      macro ~ " needs a relation, such as ref('name') or source('name', 'table'), but was given " ~ obj | pprint ~ '.'
    ) }}
  {% endif %}
{% endmacro %}

{% macro _is_ephemeral(obj, macro) %}
  {% if execute and obj.is_cte %}
    {{ exceptions.raise_compiler_error(
      macro ~ " reads from the database, but '" ~ obj.identifier | replace('__dbt__cte__', '', 1)
      ~ "' is an ephemeral model, which is never built there. Make it a view or a table."
    ) }}
  {% endif %}
{% endmacro %}

{% macro _require_stored(relation, macro) %}
  {% if relation is string or relation.is_cte is not false %}
    {% do dbt_utils._is_relation(relation, macro) %}
    {% do dbt_utils._is_ephemeral(relation, macro) %}
  {% endif %}
{% endmacro %}

{# A list that a query will fill is still empty or undefined while parsing, so only a run may refuse that. #}
{% macro _field_list(fields, macro) %}
  {% if not execute and not fields %}{{ return([]) }}{% endif %}
  {% if fields is string or fields is not iterable %}
    {{ exceptions.raise_compiler_error(
      macro ~ ' needs a list of fields, but was given ' ~ fields | pprint ~ '. Write '
      ~ macro ~ '(' ~ (fields.split(',') | map('trim') | list if fields is string else ['a', 'b']) ~ ').'
    ) }}
  {% endif %}
  {% set fields = fields | list %}
  {% if not fields and execute and flags.WHICH != 'compile' %}
    {{ exceptions.raise_compiler_error(macro ~ ' needs at least one field, but its list is empty.') }}
  {% elif fields | select('undefined') | list and execute %}
    {{ exceptions.raise_compiler_error(
      macro ~ " was given a name that Jinja does not know. Put each field in quotes: ['a', 'b'], not [a, b]."
    ) }}
  {% endif %}
  {{ return(fields) }}
{% endmacro %}
