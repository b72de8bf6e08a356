about: row counts see empty tables, lone groups and NULL groups; equality needs the same columns on both sides
files:
  models/three.sql: |
    select * from (values ('a'), (null), (null)) t(grp)
  models/two.sql: |
    select * from (values ('b'), (null)) t(grp)
  models/zero.sql: |
    select * from {{ ref('two') }} where false
  models/wider.sql: |
    select *, 1 as extra from {{ ref('two') }}
  models/schema.yml: |
    models:
      - name: three
        data_tests:
          - dbt_utils.equal_rowcount:
              name: equal_groups
              arguments: {compare_model: ref('two'), group_by_columns: [grp]}
              config: {store_failures: true}
          - dbt_utils.fewer_rows_than:
              name: fewer_groups
              arguments: {compare_model: ref('two'), group_by_columns: [grp]}
              config: {store_failures: true}
          - dbt_utils.equal_rowcount: {name: equal_to_empty, arguments: {compare_model: ref('zero')}}
          - dbt_utils.unique_combination_of_columns:
              name: quoted_by_text
              arguments: {combination_of_columns: [grp], quote_columns: 'true'}
      - name: zero
        data_tests:
          - dbt_utils.equal_rowcount: {name: equal_both_empty, arguments: {compare_model: ref('zero')}}
          - dbt_utils.fewer_rows_than: {name: fewer_both_empty, arguments: {compare_model: ref('zero')}}
          - dbt_utils.fewer_rows_than: {name: fewer_when_empty, arguments: {compare_model: ref('two')}}
          - dbt_utils.recency: {name: recent, arguments: {field: 'grp::date', datepart: day, interval: 1}}
      - name: two
        data_tests:
          - dbt_utils.equality: {name: other_is_wider, arguments: {compare_model: ref('wider')}}
          - dbt_utils.equality: {name: extra_left_out, arguments: {compare_model: ref('wider'), exclude_columns: [EXTRA]}}
          - not_null: {name: counts_a_fraction, arguments: {column_name: grp}, config: {fail_calc: count(*) / 4}}
steps:
- command: run
  expect:
    ok: true
    status:
      three: success
      two: success
      wider: success
      zero: success
    changed:
      main.three:
        kind: view
        columns: [grp VARCHAR]
        rows:
        - [a]
        - [null]
        - [null]
      main.two:
        kind: view
        columns: [grp VARCHAR]
        rows:
        - [b]
        - [null]
      main.wider:
        kind: view
        columns: [grp VARCHAR, extra INTEGER]
        rows:
        - [b, '1']
        - [null, '1']
      main.zero:
        kind: view
        columns: [grp VARCHAR]
        rows: []
- command: test
  expect:
    ok: false
    status:
      counts_a_fraction: error
      equal_both_empty: pass
      equal_groups: fail
      equal_to_empty: fail
      extra_left_out: pass
      fewer_both_empty: fail
      fewer_groups: fail
      fewer_when_empty: pass
      other_is_wider: error
      quoted_by_text: fail
      recent: fail
    changed:
      main_dbt_test__audit.equal_groups:
        kind: table
        columns: [id_dbtutils_test_equal_rowcount_a INTEGER, id_dbtutils_test_equal_rowcount_b INTEGER, grp_a VARCHAR,
          grp_b VARCHAR, count_a BIGINT, count_b BIGINT, diff_count BIGINT]
        rows:
        - ['1', '1', null, null, '2', '1', '1']
        - ['1', null, a, null, '1', '0', '1']
        - [null, '1', null, b, '0', '1', '1']
      main_dbt_test__audit.fewer_groups:
        kind: table
        columns: [id_dbtutils_test_fewer_rows_than_a INTEGER, id_dbtutils_test_fewer_rows_than_b INTEGER, grp_a
            VARCHAR, grp_b VARCHAR, count_our_model BIGINT, count_comparison_model BIGINT, row_count_delta BIGINT]
        rows:
        - ['1', '1', null, null, '2', '1', '1']
        - ['1', null, a, null, '1', '0', '1']
        - [null, '1', null, b, '0', '1', '0']
- command: build --empty -s recent
  expect:
    ok: true
    status:
      recent: pass
    changed: {}
