about: microbatch by month filters a ref on a date, runs its hooks once, and a full refresh keeps only the window
files:
  models/staged.sql: |
    {{ config(materialized='table', event_time='day') }}
    select * from raw
  models/monthly.sql: |
    {{ config(materialized='incremental', incremental_strategy='microbatch', event_time='day', batch_size='month', begin='2024-01-01', pre_hook="insert into calls values ('pre')", post_hook="insert into calls values ('post')") }}
    select *, '{{ model.batch.id if model.batch else '' }}' as batch, {{ is_incremental() }} as later from {{ ref('staged') }}
  models/unfiltered.sql: |
    {{ config(materialized='incremental', incremental_strategy='microbatch', event_time='day', batch_size='month', begin='2024-01-01') }}
    select * from {{ ref('staged').render() }}
steps:
- sql: create table calls (what text); create table raw as from (values (1, date '2024-01-31'), (2, date '2024-02-01'),
    (3, date '2024-03-20'), (4, null)) t(id, day)
  command: run --event-time-start 2024-01-10 --event-time-end 2024-03-02
  expect:
    ok: true
    status:
      monthly: success
      staged: success
      unfiltered: success
    changed:
      main.calls:
        kind: table
        columns: [what VARCHAR]
        rows:
        - [post]
        - [pre]
      main.monthly:
        kind: table
        columns: [id INTEGER, day DATE, batch VARCHAR, later BOOLEAN]
        rows:
        - ['1', '2024-01-31', '202401', 'false']
        - ['2', '2024-02-01', '202402', 'true']
        - ['3', '2024-03-20', '202403', 'true']
      main.staged:
        kind: table
        columns: [id INTEGER, day DATE]
        rows:
        - ['1', '2024-01-31']
        - ['2', '2024-02-01']
        - ['3', '2024-03-20']
        - ['4', null]
      main.unfiltered:
        kind: table
        columns: [id INTEGER, day DATE]
        rows:
        - ['1', '2024-01-31']
        - ['2', '2024-02-01']
        - ['3', '2024-03-20']
        - ['4', null]
- sql: update raw set id = id + 10
  command: run --event-time-start 2024-02-01 --event-time-end 2024-03-01
  expect:
    ok: true
    status:
      monthly: success
      staged: success
      unfiltered: success
    changed:
      main.calls:
        kind: table
        columns: [what VARCHAR]
        rows:
        - [post]
        - [post]
        - [pre]
        - [pre]
      main.monthly:
        kind: table
        columns: [id INTEGER, day DATE, batch VARCHAR, later BOOLEAN]
        rows:
        - ['1', '2024-01-31', '202401', 'false']
        - ['12', '2024-02-01', '202402', 'true']
        - ['3', '2024-03-20', '202403', 'true']
      main.staged:
        kind: table
        columns: [id INTEGER, day DATE]
        rows:
        - ['11', '2024-01-31']
        - ['12', '2024-02-01']
        - ['13', '2024-03-20']
        - ['14', null]
      main.unfiltered:
        kind: table
        columns: [id INTEGER, day DATE]
        rows:
        - ['1', '2024-01-31']
        - ['12', '2024-02-01']
        - ['3', '2024-03-20']
        - ['4', null]
- command: run --full-refresh --event-time-start 2024-02-01 --event-time-end 2024-04-01
  expect:
    ok: true
    status:
      monthly: success
      staged: success
      unfiltered: success
    changed:
      main.calls:
        kind: table
        columns: [what VARCHAR]
        rows:
        - [post]
        - [post]
        - [post]
        - [pre]
        - [pre]
        - [pre]
      main.monthly:
        kind: table
        columns: [id INTEGER, day DATE, batch VARCHAR, later BOOLEAN]
        rows:
        - ['12', '2024-02-01', '202402', 'false']
        - ['13', '2024-03-20', '202403', 'false']
      main.unfiltered:
        kind: table
        columns: [id INTEGER, day DATE]
        rows:
        - ['11', '2024-01-31']
        - ['12', '2024-02-01']
        - ['13', '2024-03-20']
        - ['14', null]
