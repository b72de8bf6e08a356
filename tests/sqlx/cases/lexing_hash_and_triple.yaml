about: A hash starts no comment, and placeholders work in triple quotes.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: |-
    config {type:"table"}
    select '''a ${1} 'b' ''' as a, """${2} "c" """ as b, "${'a\tb'}" as c # ${3}
    , ${null} as d, ${[1,[2]]}, \${4}
expect:
  actions:
    p.core.a:
      type: table
      query: |2-

        select '''a 1 'b' ''' as a, """2 "c" """ as b, "a\tb" as c # 3
        , null as d, 1,2, \4
