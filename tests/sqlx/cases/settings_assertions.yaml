about: Assertions can be disabled and given a prefix; with no project, names have two parts.
files:
  workflow_settings.yaml: |
    defaultDataset: d
    defaultLocation: EU
    disableAssertions: true
    builtinAssertionNamePrefix: pre
  definitions/a.sqlx: |-
    config {type:"view",assertions:{nonNull:["a"]}}
    select ${self()}
  definitions/b.sqlx: |-
    config {type:"assertion"}
    select ${ref("a")}
expect:
  actions:
    d.a:
      type: view
      query: |2-

        select `d.a`
    d.b:
      type: assertion
      dependencies:
      - d.a
      query: |2-

        select `d.a`
    d.pre_d_a_assertions_rowConditions:
      type: assertion
      dependencies:
      - d.a
      query: |2

        SELECT
          'a IS NOT NULL' AS failing_row_condition,
          *
        FROM `d.a`
        WHERE NOT (a IS NOT NULL)
  config:
    d.b:
      disabled: true
    d.pre_d_a_assertions_rowConditions:
      disabled: true
