about: require() reads from the root or beside the file, with or without an extension.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  includes/sub/c.js: module.exports={n:require("../b").n+1}
  includes/b.js: exports.n=require("includes/data.json").n; global.shared="g"
  includes/data.json: '{"n":1}'
  includes/sub/index.js: module.exports="i"
  definitions/a.sqlx: |-
    config {type:"table"}
    js { const {n} = require("includes/sub/c.js"); }
    select ${n}, ${b.n}, "${shared}", "${require('includes/sub')}", "${require('path').basename('a/b.c')}"
expect:
  actions:
    p.core.a:
      type: table
      query: |2-


        select 2, 1, "g", "i", "b.c"
