about: a strategy may wrap a built-in one or compare dbt's own columns, and it alone decides on hard deletes; a
  snapshot gets its indexes
files:
  macros/strategies.sql: |
    {% macro duckdb__snapshot_get_time() %}timestamp '2024-06-01'{% endmacro %}

    {% macro snapshot_above_one_strategy(node, old, new, settings, exists) %}
      {% set strategy = snapshot_timestamp_strategy(node, old, new, settings, exists) %}
      {% do strategy.update({'row_changed': strategy.row_changed ~ ' and ' ~ new ~ '.id > 1'}) %}
      {{ return(strategy) }}
    {% endmacro %}

    {% macro snapshot_renamed_strategy(node, old, new, settings, exists) %}
      {{ return(dbt.snapshot_check_strategy(node, old, new, settings, exists)) }}
    {% endmacro %}

    {% macro snapshot_later_strategy(node, old, new, settings, exists) %}
      {{ return({
        'unique_key': 'id', 'updated_at': 'ts', 'scd_id': snapshot_hash_arguments(['id', 'ts']),
        'row_changed': old ~ '.dbt_valid_from < ' ~ new ~ '.dbt_valid_from', 'invalidate_hard_deletes': true
      }) }}
    {% endmacro %}
  models/sources.yml: |
    sources: [{name: raw, schema: main, tables: [{name: plans}]}]
  snapshots/history.yml: |
    snapshots:
      - name: wraps_timestamp
        relation: source('raw', 'plans')
        config: {strategy: above_one, unique_key: id, updated_at: ts, hard_deletes: invalidate}
      - name: wraps_check
        relation: source('raw', 'plans')
        config: {strategy: renamed, unique_key: id, check_cols: [plan]}
      - name: keeps_deleted
        relation: source('raw', 'plans')
        config: {strategy: later, unique_key: id, hard_deletes: invalidate}
      - name: indexed
        relation: source('raw', 'plans')
        config: {strategy: timestamp, unique_key: id, updated_at: ts, indexes: [{columns: [id], unique: true}]}
steps:
- sql: create table plans as select range::int as id, 'a' as plan, timestamp '2024-01-01' as ts from range(1, 4)
  command: snapshot
  expect:
    ok: true
    status:
      indexed: success
      keeps_deleted: success
      wraps_check: success
      wraps_timestamp: success
    changed:
      main.indexed:
        kind: table
        columns: [id INTEGER, plan VARCHAR, ts TIMESTAMP, dbt_scd_id VARCHAR, dbt_updated_at TIMESTAMP, dbt_valid_from
            TIMESTAMP, dbt_valid_to TIMESTAMP]
        rows:
        - ['1', a, '2024-01-01 00:00:00', 8bd6037542377309505ab720e545f24e, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          null]
        - ['2', a, '2024-01-01 00:00:00', f8e4dcba7004839b9c5b44a77923cd0a, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          null]
        - ['3', a, '2024-01-01 00:00:00', 36d97e6f161bf778b28647771ac013ae, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          null]
      main.keeps_deleted:
        kind: table
        columns: [id INTEGER, plan VARCHAR, ts TIMESTAMP, dbt_scd_id VARCHAR, dbt_updated_at TIMESTAMP, dbt_valid_from
            TIMESTAMP, dbt_valid_to TIMESTAMP]
        rows:
        - ['1', a, '2024-01-01 00:00:00', 8bd6037542377309505ab720e545f24e, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          null]
        - ['2', a, '2024-01-01 00:00:00', f8e4dcba7004839b9c5b44a77923cd0a, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          null]
        - ['3', a, '2024-01-01 00:00:00', 36d97e6f161bf778b28647771ac013ae, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          null]
      main.wraps_check:
        kind: table
        columns: [id INTEGER, plan VARCHAR, ts TIMESTAMP, dbt_scd_id VARCHAR, dbt_updated_at TIMESTAMP, dbt_valid_from
            TIMESTAMP, dbt_valid_to TIMESTAMP]
        rows:
        - ['1', a, '2024-01-01 00:00:00', c34d19d2759452ce3216185c4f1de79a, '2024-06-01 00:00:00', '2024-06-01 00:00:00',
          null]
        - ['2', a, '2024-01-01 00:00:00', 60db010627f3a8717cc0a5c4359774b1, '2024-06-01 00:00:00', '2024-06-01 00:00:00',
          null]
        - ['3', a, '2024-01-01 00:00:00', 6a17c79c7a5f0bace24ffa9e81c16e6e, '2024-06-01 00:00:00', '2024-06-01 00:00:00',
          null]
      main.wraps_timestamp:
        kind: table
        columns: [id INTEGER, plan VARCHAR, ts TIMESTAMP, dbt_scd_id VARCHAR, dbt_updated_at TIMESTAMP, dbt_valid_from
            TIMESTAMP, dbt_valid_to TIMESTAMP]
        rows:
        - ['1', a, '2024-01-01 00:00:00', 8bd6037542377309505ab720e545f24e, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          null]
        - ['2', a, '2024-01-01 00:00:00', f8e4dcba7004839b9c5b44a77923cd0a, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          null]
        - ['3', a, '2024-01-01 00:00:00', 36d97e6f161bf778b28647771ac013ae, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          null]
- sql: delete from plans where id = 3; update plans set plan = 'b', ts = '2024-02-01'
  command: snapshot
  expect:
    ok: false
    status:
      indexed: error
      keeps_deleted: success
      wraps_check: success
      wraps_timestamp: success
    changed:
      main.keeps_deleted:
        kind: table
        columns: [id INTEGER, plan VARCHAR, ts TIMESTAMP, dbt_scd_id VARCHAR, dbt_updated_at TIMESTAMP, dbt_valid_from
            TIMESTAMP, dbt_valid_to TIMESTAMP]
        rows:
        - ['1', a, '2024-01-01 00:00:00', 8bd6037542377309505ab720e545f24e, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          '2024-02-01 00:00:00']
        - ['1', b, '2024-02-01 00:00:00', 2e82cee106c704e5a20fc8fbc5618f48, '2024-02-01 00:00:00', '2024-02-01 00:00:00',
          null]
        - ['2', a, '2024-01-01 00:00:00', f8e4dcba7004839b9c5b44a77923cd0a, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          '2024-02-01 00:00:00']
        - ['2', b, '2024-02-01 00:00:00', 30acef375f593e281672ea14aa7ec237, '2024-02-01 00:00:00', '2024-02-01 00:00:00',
          null]
        - ['3', a, '2024-01-01 00:00:00', 36d97e6f161bf778b28647771ac013ae, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          null]
      main.wraps_check:
        kind: table
        columns: [id INTEGER, plan VARCHAR, ts TIMESTAMP, dbt_scd_id VARCHAR, dbt_updated_at TIMESTAMP, dbt_valid_from
            TIMESTAMP, dbt_valid_to TIMESTAMP]
        rows:
        - ['1', a, '2024-01-01 00:00:00', c34d19d2759452ce3216185c4f1de79a, '2024-06-01 00:00:00', '2024-06-01 00:00:00',
          '2024-06-01 00:00:00']
        - ['1', b, '2024-02-01 00:00:00', c34d19d2759452ce3216185c4f1de79a, '2024-06-01 00:00:00', '2024-06-01 00:00:00',
          null]
        - ['2', a, '2024-01-01 00:00:00', 60db010627f3a8717cc0a5c4359774b1, '2024-06-01 00:00:00', '2024-06-01 00:00:00',
          '2024-06-01 00:00:00']
        - ['2', b, '2024-02-01 00:00:00', 60db010627f3a8717cc0a5c4359774b1, '2024-06-01 00:00:00', '2024-06-01 00:00:00',
          null]
        - ['3', a, '2024-01-01 00:00:00', 6a17c79c7a5f0bace24ffa9e81c16e6e, '2024-06-01 00:00:00', '2024-06-01 00:00:00',
          null]
      main.wraps_timestamp:
        kind: table
        columns: [id INTEGER, plan VARCHAR, ts TIMESTAMP, dbt_scd_id VARCHAR, dbt_updated_at TIMESTAMP, dbt_valid_from
            TIMESTAMP, dbt_valid_to TIMESTAMP]
        rows:
        - ['1', a, '2024-01-01 00:00:00', 8bd6037542377309505ab720e545f24e, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          null]
        - ['2', a, '2024-01-01 00:00:00', f8e4dcba7004839b9c5b44a77923cd0a, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          '2024-02-01 00:00:00']
        - ['2', b, '2024-02-01 00:00:00', 30acef375f593e281672ea14aa7ec237, '2024-02-01 00:00:00', '2024-02-01 00:00:00',
          null]
        - ['3', a, '2024-01-01 00:00:00', 36d97e6f161bf778b28647771ac013ae, '2024-01-01 00:00:00', '2024-01-01 00:00:00',
          '2024-06-01 00:00:00']
