about: names of tests with long, nested and model-level arguments, stored under their alias
files:
  models/a.sql: '{{ config(materialized=''table'') }} select ''x'' as a_rather_long_column_name'
  models/p.yml: |
    models:
      - name: a
        data_tests:
          - dbt_utils.expression_is_true: {arguments: {expression: "1 = 1"}}
          - dbt_utils.unique_combination_of_columns: {arguments: {combination_of_columns: [a_rather_long_column_name]}}
        columns:
          - name: a_rather_long_column_name
            data_tests:
              - accepted_values: {arguments: {values: [first value, second value, third value, "{{ var('v', 'y') }}"]}, config: {where: "1 = 1", schema: audit}}
steps:
- command: build --store-failures
  expect:
    ok: false
    status:
      a: success
      accepted_values_a_a_rather_long_column_name__first_value__second_value__third_value___var_v_y_: fail
      dbt_utils_expression_is_true_a_1_1: pass
      dbt_utils_unique_combination_of_columns_a_a_rather_long_column_name: pass
    changed:
      main.a:
        kind: table
        columns: [a_rather_long_column_name VARCHAR]
        rows:
        - [x]
      main_audit.accepted_values_a_4195a87ae417236ba3df2ccfa216c43e:
        kind: table
        columns: [value_field VARCHAR, n_records BIGINT]
        rows:
        - [x, '1']
      main_dbt_test__audit.dbt_utils_expression_is_true_a_1_1:
        kind: table
        columns: [a_rather_long_column_name VARCHAR]
        rows: []
      main_dbt_test__audit.dbt_utils_unique_combination_o_7992f6f854fa0776e0097dca7f48828f:
        kind: table
        columns: [a_rather_long_column_name VARCHAR]
        rows: []
