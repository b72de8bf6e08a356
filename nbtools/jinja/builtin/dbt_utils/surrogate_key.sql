{# One hash over several fields. The marker, the separator and the casts decide every stored key: never change them. #}

{% macro generate_surrogate_key(field_list) %}
  {#- A filter such as `map` can be read only once, and `keys` reads the fields too. -#}
  {% set once_only = field_list is iterable and field_list is not sequence %}
  {{ return(adapter.dispatch('generate_surrogate_key', 'dbt_utils')(field_list | list if once_only else field_list)) }}
{% endmacro %}

{% macro default__generate_surrogate_key(field_list) %}
  {% set nulls_as_empty = var('surrogate_key_treat_nulls_as_empty_strings', false) %}
  {% set marker = '' if nulls_as_empty else '_dbt_utils_surrogate_key_null_' %}
  {% set text = dbt.type_string() %}
  {% set pieces = [] %}
  {% for field in dbt_utils._field_list(field_list, 'generate_surrogate_key') %}
    {% do pieces.extend(["'-'", 'coalesce(cast(' ~ field ~ ' as ' ~ text ~ "), '" ~ marker ~ "')"]) %}
  {% endfor %}
  {{ return(dbt.hash(dbt.concat(pieces[1:]))) }}
{% endmacro %}

{% macro surrogate_key(field_list) %}
  {{ return(adapter.dispatch('surrogate_key', 'dbt_utils')(field_list, *varargs)) }}
{% endmacro %}

{% macro default__surrogate_key(field_list) %}
  {% set fields = [field_list] + varargs | list if field_list is string else field_list %}
  {{ exceptions.raise_compiler_error(
    'dbt_utils.surrogate_key has been retired. Write dbt_utils.generate_surrogate_key(' ~ fields ~ '), which tells '
    ~ 'NULL from empty text. To keep the old hashes, set the var surrogate_key_treat_nulls_as_empty_strings to true.'
  ) }}
{% endmacro %}
