{# The merge strategy, with dbt-duckdb's merge_* configs. #}

{% macro get_incremental_merge_sql(arg_dict) %}
  {% do return(adapter.dispatch('get_incremental_merge_sql', 'dbt')(arg_dict)) %}
{% endmacro %}

{% macro default__get_incremental_merge_sql(arg_dict) %}
  {% do return(get_merge_sql(
      arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key,
      arg_dict.dest_columns, arg_dict.get('incremental_predicates'))) %}
{% endmacro %}

{% macro duckdb__get_incremental_merge_sql(arg_dict) %}
  {% do return(duckdb__get_merge_sql(
      arg_dict.target_relation, arg_dict.temp_relation, arg_dict.unique_key,
      arg_dict.dest_columns, arg_dict.get('incremental_predicates'))) %}
{% endmacro %}

{% macro get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none, predicates=none) %}
  {% do return(adapter.dispatch('get_merge_sql', 'dbt')(
      target, source, unique_key, dest_columns, predicates or incremental_predicates)) %}
{% endmacro %}

{# dbt's own merge, which knows only merge_update_columns and merge_exclude_columns. #}
{% macro default__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {% set update = {'include': config.get('merge_update_columns'), 'exclude': config.get('merge_exclude_columns')} %}
  {% do return(merge_statement(target, source, unique_key, dest_columns, incremental_predicates, {
      'when_matched': [{'action': 'update', 'mode': 'explicit', 'update': update}],
      'when_not_matched': [{'action': 'insert'}]})) %}
{% endmacro %}

{% macro duckdb__get_merge_sql(target, source, unique_key, dest_columns, incremental_predicates=none) %}
  {% set key = checked_merge_config('merge_on_using_columns', 'list') or unique_key %}
  {% set clauses = configured_merge_clauses() %}
  {% do return(merge_statement(target, source, key, dest_columns, incremental_predicates, clauses)) %}
{% endmacro %}

{% macro get_merge_unique_key_match(source_unique_key, target_unique_key) %}
  {% do return(equals(source_unique_key, target_unique_key)) %}
{% endmacro %}

{% macro merge_statement(target, source, key, dest_columns, incremental_predicates, clauses) -%}
{% set conditions = equal_keys([key] if key is string else key, 'DBT_INTERNAL_DEST') if key else ['false'] -%}
{% set shared = shared_merge_columns(source, dest_columns) -%}
merge into {{ target }} as DBT_INTERNAL_DEST
using {{ source }} as DBT_INTERNAL_SOURCE
on ({{ (conditions + normalize_incremental_predicates(incremental_predicates)) | join(') and (') }})
{%- for clause in clauses.when_matched %}
when matched{{ merge_clause_sql(clause, shared, dest_columns) }}
{%- endfor %}
{%- for clause in clauses.when_not_matched %}
when not matched{{ ' by ' ~ clause.by if clause.get('by') else '' }}{{ merge_clause_sql(clause, shared, dest_columns) }}
{%- endfor %}
{%- endmacro %}


{# The WHEN clauses: merge_clauses as given, or what the simpler configs amount to. #}
{% macro configured_merge_clauses() %}
  {% set used = [] %}
  {% for name, kind in [
      ('merge_update_condition', 'string'), ('merge_insert_condition', 'string'),
      ('merge_update_columns', 'list'), ('merge_exclude_columns', 'list'),
      ('merge_update_set_expressions', 'dictionary')] if checked_merge_config(name, kind) %}
    {% do used.append(name) %}
  {% endfor %}
  {% set given = checked_merge_config('merge_clauses', 'dictionary') or {} %}
  {% if given and used %}
    {% do exceptions.raise_compiler_error(
        'merge_clauses replaces ' ~ used | join(' and ') ~ ': use one or the other.') %}
  {% endif %}
  {% for name, clauses in given.items() %}
    {% set message = 'merge_clauses takes when_matched and when_not_matched, each a list of dictionaries,'
        ~ ' but has ' ~ name ~ ': ' ~ clauses %}
    {% set is_known = name in ('when_matched', 'when_not_matched') %}
    {% if not is_known and (given.when_matched or given.when_not_matched) %}
      {% do nbtools.slip(message) %}
    {% elif not is_known or not clauses or clauses is not sequence or clauses | reject('mapping') | list %}
      {% do exceptions.raise_compiler_error(message) %}
    {% endif %}
  {% endfor %}

  {% set update = {
      'include': config.get('merge_update_columns'),
      'exclude': config.get('merge_exclude_columns'),
      'set_expressions': config.get('merge_update_set_expressions')} %}
  {% do return({
      'when_matched': given.get('when_matched') or [{
          'action': 'update', 'condition': config.get('merge_update_condition'), 'update': update,
          'mode': 'explicit' if update.values() | select | list else 'by_name'}],
      'when_not_matched': given.get('when_not_matched') or [{
          'action': 'insert', 'condition': config.get('merge_insert_condition')}]}) %}
{% endmacro %}

{% macro checked_merge_config(name, kind) %}
  {% set value = config.get(name) %}
  {% set found = 'string' if value is string else 'dictionary' if value is mapping
      else 'list' if value is sequence else 'other' %}
  {% if value is not none and found != kind %}
    {% do exceptions.raise_compiler_error('%s must be a %s, not %r.' % (name, kind, value)) %}
  {% endif %}
  {% do return(value) %}
{% endmacro %}

{# The quoted columns that a clause loads "by name". #}
{% macro shared_merge_columns(source, dest_columns) %}
  {% set stored = dest_columns | map(attribute='name') | map('lower') | list %}
  {% set shared = [] %}
  {% set arriving = adapter.get_columns_in_relation(source) if source is not string %}
  {% for column in arriving or dest_columns if column.name | lower in stored %}
    {% do shared.append(adapter.quote(column.name)) %}
  {% endfor %}
  {% do return(shared) %}
{% endmacro %}

{% macro merge_clause_sql(clause, shared, dest_columns) -%}
{% set action, mode = clause.get('action'), clause.get('mode', 'by_name') -%}
{{ and_each(clause.get('condition')) }} then
{%- if mode not in ('by_name', 'by_position', 'star', 'explicit') %}
  {% do exceptions.raise_compiler_error(
      "A merge clause's mode is by_name, by_position, star or explicit, not %r." % mode) %}
{%- elif action == 'update' and clause.get('set_expressions') and (clause.get('by') or 'mode' not in clause) %}
  update set {{ merge_assignments([], clause.set_expressions) }}
{%- elif action in ('update', 'insert') and mode == 'by_position' %} {{ action }} by position
{%- elif action in ('update', 'insert') and mode == 'star' %} {{ 'update set' if action == 'update' else action }} *
{%- elif action == 'update' and mode == 'explicit' %} update set
  {%- set update = clause.get('update', {}) %}
  {{ merge_assignments(
      get_merge_update_columns(update.get('include'), update.get('exclude'), dest_columns),
      update.get('set_expressions') or {}) }}
{%- elif action == 'update' %} update set
  {{ merge_assignments(shared, {}) }}
{%- elif action == 'insert' and mode == 'explicit' %} insert
  {%- set insert = clause.get('insert', {}) %}
  ({{ insert.get('columns', []) | join(', ') }}) values ({{ insert.get('values', []) | join(', ') }})
{%- elif action == 'insert' %} insert
  ({{ shared | join(', ') }}) values (DBT_INTERNAL_SOURCE.{{ shared | join(', DBT_INTERNAL_SOURCE.') }})
{%- elif action in ('delete', 'do_nothing') %} {{ action | replace('_', ' ') }}
{%- elif action == 'error' %} error
  {%- if clause.get('error_message') %} '{{ clause.error_message | replace("'", "''") }}'{% endif %}
{%- else %}
  {% do exceptions.raise_compiler_error(
      "A merge clause's action is update, insert, delete, do_nothing or error, not %r." % action) %}
{%- endif %}
{%- endmacro %}

{% macro merge_assignments(columns, expressions) %}
  {% set assignments = expressions.items() | map('join', ' = ') | list %}
  {% set computed = expressions | map('trim', '"`') | map('lower') | list %}
  {% for column in columns if column | trim('"`') | lower not in computed %}
    {% do assignments.append(column ~ ' = DBT_INTERNAL_SOURCE.' ~ column) %}
  {% endfor %}
  {% do return(assignments | join(', ')) %}
{% endmacro %}
