about: A comment's backslashes are read as JavaScript escapes; CRLF becomes LF.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: "config {type:\"table\"}\nselect 1 -- C:\\dir \\\\ `x` ${no}\r\n/* \\d+ */, '\\d' as b\r\n"
expect:
  actions:
    p.core.a:
      type: table
      query: |2

        select 1 -- C:\dir \\ `x` ${no}
        /* \d+ */, '\d' as b
