about: An assertion made while a table's SQL is evaluated joins the graph, but a table does not.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  includes/checks.js: exports.add = (name) => { assert(`${name}_check`).dependencies([name]).query("select 1"); publish("late", "select 2"); return ""; }
  definitions/a.sqlx: |-
    config {type:"table"}
    select 1
    post_operations { ${checks.add(name())} }
expect:
  actions:
    p.checks.a_check:
      type: assertion
      dependencies:
      - p.core.a
      query: select 1
    p.core.a:
      type: table
      query: |2

        select 1
