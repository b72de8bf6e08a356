about: Braces inside JavaScript strings, comments and templates do not close a block.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.sqlx: "config {type:\"table\", description: \"a } b\" /* } */ // }\n}\njs { const f = (x) => `{${x.map((y) => `${y}}`).join(\"\")}`; const q = \"it's\".replace(/x{1}/g, \"\") }\nselect '${f([1,2])}' as a, \"${q}\" as b, ${ {a:{b:1}}.a.b } as c\npre_operations { select \"}\" -- }\n---\n select '{' \n---\n }\npost_operations { ${when(false,\"x\")} }"
expect:
  actions:
    p.core.a:
      type: table
      query: |2+


        select '{1}2}' as a, "it's" as b, 1 as c

      pre_operations:
      - |2
         select "}" -- }
      - "\n select '{' \n"
