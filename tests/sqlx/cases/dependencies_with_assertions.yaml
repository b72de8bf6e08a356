about: includeDependentAssertions adds the assertions on one dependency, hand-written ones too.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: |-
    config {type:"table",assertions:{nonNull:["x"]}}
    select 1
  definitions/b.sqlx: |-
    config {type:"table",assertions:{nonNull:["x"]}}
    select 1
  definitions/m.sqlx: |-
    config {type:"assertion", dependOnDependencyAssertions:true}
    select ${ref("a")}
  definitions/c.sqlx: |-
    config {type:"view",dependencies:[{name:"a",includeDependentAssertions:true},"b"]}
    select 1
  definitions/d.sqlx: |-
    config {type:"operations",dependOnDependencyAssertions:true}
    select ${ref("core","a")} ${ref({name:"b",includeDependentAssertions:false})}
  definitions/e.sqlx: |-
    config {type:"view",dependencies:["m","core_b_assertions_rowConditions"]}
    select 1
expect:
  actions:
    p.checks.core_a_assertions_rowConditions:
      type: assertion
      dependencies:
      - p.core.a
      query: |2

        SELECT
          'x IS NOT NULL' AS failing_row_condition,
          *
        FROM `p.core.a`
        WHERE NOT (x IS NOT NULL)
    p.checks.core_b_assertions_rowConditions:
      type: assertion
      dependencies:
      - p.core.b
      query: |2

        SELECT
          'x IS NOT NULL' AS failing_row_condition,
          *
        FROM `p.core.b`
        WHERE NOT (x IS NOT NULL)
    p.checks.m:
      type: assertion
      dependencies:
      - p.core.a
      query: |2-

        select `p.core.a`
    p.core.a:
      type: table
      query: |2-

        select 1
    p.core.b:
      type: table
      query: |2-

        select 1
    p.core.c:
      type: view
      dependencies:
      - p.checks.core_a_assertions_rowConditions
      - p.checks.m
      - p.core.a
      - p.core.b
      query: |2-

        select 1
    p.core.d:
      type: operations
      dependencies:
      - p.checks.core_a_assertions_rowConditions
      - p.core.a
      - p.core.b
      queries:
      - |2-

        select `p.core.a` `p.core.b`
    p.core.e:
      type: view
      dependencies:
      - p.checks.core_b_assertions_rowConditions
      - p.checks.m
      query: |2-

        select 1
