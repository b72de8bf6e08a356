about: The last config and pre_operations win; js blocks add up.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: |-
    config {type:"table"}
    config {type:"view"}
    js {const a=1;}
    js {const b=a+1;}
    select ${b}
    pre_operations {a}
    pre_operations {b}
expect:
  actions:
    p.core.a:
      type: view
      query: |2+




        select 2

      pre_operations:
      - b
