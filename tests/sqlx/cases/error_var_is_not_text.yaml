about: Vars must be text.
files:
  workflow_settings.yaml: |-
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
    vars: {a: 1}
  definitions/a.sqlx: |-
    config {type:"table"}
    select 1
expect:
  error: true
  message: "\e[91mDataform encountered an error: Custom variables defined in workflow settings can only be strings.\e[0m\n\e[91mError: Custom variables defined in workflow settings can only be strings.\n    at CallSite {}\n    at CallSite {}\n    at CallSite {}\n    at CallSite {}\n    at CallSite {}\n    at CallSite {}\n"
