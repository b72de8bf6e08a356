about: protected is for incremental tables.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: |-
    config {type:"table",protected:false}
    select 1
expect:
  error: true
  message: |-
    Actions may only specify 'protected: true' if they are of type 'incremental'.
    Unexpected empty value for "protected". See https://dataform-co.github.io/dataform/docs/configs-reference#dataform-ActionConfig-TableConfig for allowed properties.
