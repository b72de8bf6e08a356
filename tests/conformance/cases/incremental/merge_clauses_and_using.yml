about: merge_clauses, merge_on_using_columns and predicates, under a column added upstream and ignored
files:
  models/using_columns.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', merge_on_using_columns=['id'], merge_returning_columns=['id']) }}
    select * from raw
  models/mirror.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key='id', merge_clauses={'when_not_matched': [{'action': 'insert', 'mode': 'by_name'}, {'action': 'delete', 'by': 'source', 'condition': 'DBT_INTERNAL_DEST.qty > 5'}]}) }}
    select * from raw
  models/two_matched.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key=['id'], merge_clauses={'when_matched': [{'action': 'delete', 'condition': 'DBT_INTERNAL_SOURCE.qty = 0'}, {'action': 'update', 'mode': 'explicit', 'update': {'exclude': ['name'], 'set_expressions': {'qty': 'DBT_INTERNAL_DEST.qty + 1'}}}]}) }}
    select * from raw
  models/old_spelling.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key='id', predicates=['DBT_INTERNAL_DEST.qty < 20']) }}
    select * from raw
  models/pair_in_a_string.sql: |
    {{ config(materialized='incremental', unique_key='id, name') }}
    select * from raw
  models/hooked.sql: |
    {{ config(materialized='incremental', unique_key='id', pre_hook="{% if is_incremental() %} delete from {{ this }} where qty = 10 {% endif %}", post_hook="update {{ this }} set qty = qty + 1") }}
    select * from raw
  models/added_and_listed.sql: |
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key='id', merge_exclude_columns=['qty'], on_schema_change='append_new_columns') }}
    select * from raw
  models/recased.sql: |
    {{ config(materialized='incremental', unique_key='id', on_schema_change='ignore') }}
    select id, qty as {{ 'QTY' if is_incremental() else 'qty' }} from raw
steps:
- sql: create table raw as from (values (1, 'pen', 10), (2, 'ink', 20), (3, null, 3), (4, 'cap', 4)) t(id, name,
    qty)
  command: run
  expect:
    ok: true
    status:
      added_and_listed: success
      hooked: success
      mirror: success
      old_spelling: success
      pair_in_a_string: success
      recased: success
      two_matched: success
      using_columns: success
    changed:
      main.added_and_listed:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER]
        rows:
        - ['1', pen, '10']
        - ['2', ink, '20']
        - ['3', null, '3']
        - ['4', cap, '4']
      main.hooked:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER]
        rows:
        - ['1', pen, '11']
        - ['2', ink, '21']
        - ['3', null, '4']
        - ['4', cap, '5']
      main.mirror:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER]
        rows:
        - ['1', pen, '10']
        - ['2', ink, '20']
        - ['3', null, '3']
        - ['4', cap, '4']
      main.old_spelling:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER]
        rows:
        - ['1', pen, '10']
        - ['2', ink, '20']
        - ['3', null, '3']
        - ['4', cap, '4']
      main.pair_in_a_string:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER]
        rows:
        - ['1', pen, '10']
        - ['2', ink, '20']
        - ['3', null, '3']
        - ['4', cap, '4']
      main.recased:
        kind: table
        columns: [id INTEGER, qty INTEGER]
        rows:
        - ['1', '10']
        - ['2', '20']
        - ['3', '3']
        - ['4', '4']
      main.two_matched:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER]
        rows:
        - ['1', pen, '10']
        - ['2', ink, '20']
        - ['3', null, '3']
        - ['4', cap, '4']
      main.using_columns:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER]
        rows:
        - ['1', pen, '10']
        - ['2', ink, '20']
        - ['3', null, '3']
        - ['4', cap, '4']
- sql: create or replace table raw as from (values (2, 'gel', 21, 'red'), (3, null, 0, 'blue'), (5, 'pad', 50, null))
    t(id, name, qty, colour)
  command: run
  expect:
    ok: true
    status:
      added_and_listed: success
      hooked: success
      mirror: success
      old_spelling: success
      pair_in_a_string: success
      recased: success
      two_matched: success
      using_columns: success
    changed:
      main.added_and_listed:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER, colour VARCHAR]
        rows:
        - ['1', pen, '10', null]
        - ['2', gel, '20', red]
        - ['3', null, '3', blue]
        - ['4', cap, '4', null]
        - ['5', pad, '50', null]
      main.hooked:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER]
        rows:
        - ['1', pen, '12']
        - ['2', gel, '22']
        - ['3', null, '1']
        - ['4', cap, '6']
        - ['5', pad, '51']
      main.mirror:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER]
        rows:
        - ['2', gel, '21']
        - ['3', null, '0']
        - ['4', cap, '4']
        - ['5', pad, '50']
      main.old_spelling:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER]
        rows:
        - ['1', pen, '10']
        - ['2', gel, '21']
        - ['2', ink, '20']
        - ['3', null, '0']
        - ['4', cap, '4']
        - ['5', pad, '50']
      main.pair_in_a_string:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER]
        rows:
        - ['1', pen, '10']
        - ['2', gel, '21']
        - ['2', ink, '20']
        - ['3', null, '0']
        - ['4', cap, '4']
        - ['5', pad, '50']
      main.recased:
        kind: table
        columns: [id INTEGER, qty INTEGER]
        rows:
        - ['1', '10']
        - ['2', '21']
        - ['3', '0']
        - ['4', '4']
        - ['5', '50']
      main.two_matched:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER]
        rows:
        - ['1', pen, '10']
        - ['2', ink, '21']
        - ['4', cap, '4']
        - ['5', pad, '50']
      main.using_columns:
        kind: table
        columns: [id INTEGER, name VARCHAR, qty INTEGER]
        rows:
        - ['1', pen, '10']
        - ['2', gel, '21']
        - ['3', null, '0']
        - ['4', cap, '4']
        - ['5', pad, '50']
