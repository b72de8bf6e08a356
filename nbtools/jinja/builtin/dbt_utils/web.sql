{# Parts of a URL. #}

{% macro get_url_host(field) %}
  {{ return(adapter.dispatch('get_url_host', 'dbt_utils')(field)) }}
{% endmacro %}

{% macro default__get_url_host(field) -%}
  {%- set address = dbt_utils._without(field, ['android-app://', 'http://', 'https://']) -%}
  {{ dbt.split_part(dbt.split_part(address, "'/'", 1), "'?'", 1) }}
{%- endmacro %}

{% macro get_url_path(field) %}
  {{ return(adapter.dispatch('get_url_path', 'dbt_utils')(field)) }}
{% endmacro %}

{% macro default__get_url_path(field) -%}
  {%- set address = dbt.split_part(dbt_utils._without(field, ['http://', 'https://']), "'?'", 1) -%}
  {#- With a slash added at the end there is always one to find, and nothing after it. -#}
  substring({{ address }}, {{ dbt.position("'/'", dbt.concat([address, "'/'"])) }} + 1)
{%- endmacro %}

{% macro get_url_parameter(field, url_parameter) %}
  {{ return(adapter.dispatch('get_url_parameter', 'dbt_utils')(field, url_parameter)) }}
{% endmacro %}

{% macro default__get_url_parameter(field, url_parameter) -%}
  {%- set address = dbt.split_part(field, "'#'", 1) -%}
  {#- With an & before the first parameter too, `&id=` cannot match the end of `uid=`. -#}
  {%- set query = "'&' || substring(" ~ address ~ ', ' ~ dbt.position("'?'", address) ~ ' + 1)' -%}
  {%- set rest = dbt.split_part(query, dbt._text('&' ~ url_parameter ~ '='), 2) -%}
  nullif({{ dbt.split_part(rest, "'&'", 1) }}, '')
{%- endmacro %}

{% macro _without(field, texts) -%}
  {{ dbt_utils._without(dbt.replace(field, dbt._text(texts[0]), "''"), texts[1:]) if texts else field }}
{%- endmacro %}
