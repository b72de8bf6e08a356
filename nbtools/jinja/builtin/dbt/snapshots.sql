{# The id of a snapshot's version, which custom strategies build on too. #}

{% macro snapshot_hash_arguments(args) -%}
  {{ return(adapter.dispatch('snapshot_hash_arguments', 'dbt')(args)) }}
{%- endmacro %}

{% macro default__snapshot_hash_arguments(args) -%}
  {%- set texts = [] -%}
  {%- for one in args -%}
    {%- do texts.append("coalesce(cast(" ~ one ~ " as " ~ dbt.type_string() ~ "), '')") -%}
  {%- endfor -%}
  md5(concat_ws('|', {{ texts | join(', ') }}))
{%- endmacro %}
