{# Helpers that make Jinja text, not SQL. #}

{% macro slugify(string) %}
  {{ return(adapter.dispatch('slugify', 'dbt_utils')(string)) }}
{% endmacro %}

{% macro default__slugify(string) %}
  {% set words = modules.re.sub('[ -]+', '_', (string or '') | lower) %}
  {% set slug = modules.re.sub('[^a-z0-9_]', '', words) %}
  {{ return('_' ~ slug if slug[:1].isdigit() else slug) }}
{% endmacro %}

{% macro pretty_time(format='%H:%M:%S') %}
  {{ return(adapter.dispatch('pretty_time', 'dbt_utils')(format)) }}
{% endmacro %}

{% macro default__pretty_time(format='%H:%M:%S') %}
  {{ return(modules.datetime.datetime.now().strftime(format)) }}
{% endmacro %}

{% macro pretty_log_format(message) %}
  {{ return(adapter.dispatch('pretty_log_format', 'dbt_utils')(message)) }}
{% endmacro %}

{% macro default__pretty_log_format(message) %}
  {{ return(dbt_utils.pretty_time() ~ ' + ' ~ message) }}
{% endmacro %}

{% macro log_info(message) %}
  {{ return(adapter.dispatch('log_info', 'dbt_utils')(message)) }}
{% endmacro %}

{% macro default__log_info(message) -%}
  {% do log(dbt_utils.pretty_log_format(message), info=true) %}
{%- endmacro %}
