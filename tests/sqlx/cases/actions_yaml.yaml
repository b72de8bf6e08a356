about: actions.yaml makes actions of plain SQL files.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/actions.yaml: |
    actions:
    - declaration: {name: raw, dataset: r}
    - incrementalTable: {filename: a.sql, uniqueKey: [a], protected: true, dependencyTargets: [{name: raw}], assertions: {nonNull: [a]}, preOperations: [x]}
    - operation: {filename: s/b.sql, hasOutput: true, tags: [t]}
  definitions/a.sql: select `${a}` \d
  definitions/s/b.sql: select 1;
expect:
  actions:
    p.checks.core_a_assertions_rowConditions:
      type: assertion
      dependencies:
      - p.core.a
      query: |2

        SELECT
          'a IS NOT NULL' AS failing_row_condition,
          *
        FROM `p.core.a`
        WHERE NOT (a IS NOT NULL)
    p.core.a:
      type: incremental
      dependencies:
      - p.r.raw
      query: select `${a}` \d
      incremental_query: select `${a}` \d
      pre_operations:
      - x
      incremental_pre_operations:
      - x
    p.core.b:
      type: operations
      queries:
      - select 1;
    p.r.raw:
      type: declaration
  config:
    p.core.a:
      protected: true
      unique_key:
      - a
    p.core.b:
      tags:
      - t
      has_output: true
