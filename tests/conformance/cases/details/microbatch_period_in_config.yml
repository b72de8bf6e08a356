about: a period's bounds are in the config too, and union_relations labels a filtered ref by its name
files:
  models/events.sql: |
    {{ config(materialized='table', event_time='ts') }}
    select timestamp '2024-01-01 10:00' as ts
  models/daily.sql: |
    {{ config(materialized='incremental', incremental_strategy='microbatch', event_time='ts', begin='2024-01-01', batch_size='day') }}
    select *, '{{ config.get("__dbt_internal_microbatch_event_time_end") }}' as period_end
    from ({{ dbt_utils.union_relations([ref('events')]) }})
steps:
- command: run --event-time-start 2024-01-01 --event-time-end 2024-01-03
  expect:
    ok: true
    status:
      daily: success
      events: success
    changed:
      main.daily:
        kind: table
        columns: [_dbt_source_relation VARCHAR, ts TIMESTAMP, period_end VARCHAR]
        rows:
        - ['"warehouse"."main"."events"', '2024-01-01 10:00:00', '2024-01-02 00:00:00+00:00']
      main.events:
        kind: table
        columns: [ts TIMESTAMP]
        rows:
        - ['2024-01-01 10:00:00']
