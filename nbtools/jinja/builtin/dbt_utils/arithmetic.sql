{# Arithmetic. Brackets stand exactly where the package puts them, so that surrounding SQL binds the same way. #}

{% macro safe_add(field_list) %}
  {{ return(adapter.dispatch('safe_add', 'dbt_utils')(field_list)) }}
{% endmacro %}

{% macro default__safe_add(field_list) -%}
  {{ dbt_utils._nulls_as_zero(field_list, '+', 'safe_add') }}
{%- endmacro %}

{% macro safe_subtract(field_list) %}
  {{ return(adapter.dispatch('safe_subtract', 'dbt_utils')(field_list)) }}
{% endmacro %}

{% macro default__safe_subtract(field_list) -%}
  {{ dbt_utils._nulls_as_zero(field_list, '-', 'safe_subtract') }}
{%- endmacro %}

{% macro _nulls_as_zero(fields, operator, macro) -%}
  {%- for field in dbt_utils._field_list(fields, macro) -%}
    coalesce({{ field }}, 0){{ ' ' ~ operator ~ ' ' if not loop.last }}
  {%- endfor -%}
{%- endmacro %}

{% macro safe_divide(numerator, denominator) %}
  {{ return(adapter.dispatch('safe_divide', 'dbt_utils')(numerator, denominator)) }}
{% endmacro %}

{% macro default__safe_divide(numerator, denominator) -%}
  ({{ numerator }}) / nullif(({{ denominator }}), 0)
{%- endmacro %}

{% macro width_bucket(expr, min_value, max_value, num_buckets) %}
  {{ return(adapter.dispatch('width_bucket', 'dbt_utils')(expr, min_value, max_value, num_buckets)) }}
{% endmacro %}

{% macro default__width_bucket(expr, min_value, max_value, num_buckets) -%}
  {%- set share -%}
    (cast(({{ expr }}) - ({{ min_value }}) as double) / nullif(({{ max_value }}) - ({{ min_value }}), 0))
  {%- endset -%}
  {#- Rounding first keeps a value on a boundary, such as 0.3 in tenths, from slipping into the bucket below. -#}
  cast(case
    when ({{ num_buckets }}) is null then null
    when {{ share }} < 0 then 0
    when {{ share }} >= 1 then ({{ num_buckets }}) + 1
    when {{ share }} < 1 then least(floor(round({{ share }} * ({{ num_buckets }}), 9)) + 1, {{ num_buckets }})
  end as double)
{%- endmacro %}

{% macro degrees_to_radians(degrees) %}
  {{ return(adapter.dispatch('degrees_to_radians', 'dbt_utils')(degrees)) }}
{% endmacro %}

{% macro default__degrees_to_radians(degrees) -%}
  pi() * {{ degrees }} / 180
{%- endmacro %}

{% macro haversine_distance(lat1, lon1, lat2, lon2, unit='mi') %}
  {{ return(adapter.dispatch('haversine_distance', 'dbt_utils')(lat1, lon1, lat2, lon2, unit)) }}
{% endmacro %}

{% macro default__haversine_distance(lat1, lon1, lat2, lon2, unit='mi') -%}
  {%- set per_mile = {'mi': 1, 'km': 1.60934} -%}
  {%- set earth_radius_in_miles = 3961 -%}
  {%- if unit not in per_mile -%}
    {{ exceptions.raise_compiler_error("haversine_distance measures in 'mi' or 'km', not in '" ~ unit ~ "'.") }}
  {%- endif -%}
  2 * {{ earth_radius_in_miles }} * asin(sqrt(
    power(sin(radians(({{ lat2 }} - {{ lat1 }}) / 2)), 2)
    + cos(radians({{ lat1 }})) * cos(radians({{ lat2 }})) * power(sin(radians(({{ lon2 }} - {{ lon1 }}) / 2)), 2)
  )) * {{ per_mile[unit] }}
{%- endmacro %}
