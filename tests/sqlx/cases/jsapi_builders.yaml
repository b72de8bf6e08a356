about: Builder methods and the context's own set the same things as a config.
files:
  workflow_settings.yaml: |
    defaultProject: p
    defaultLocation: EU
    defaultDataset: core
    defaultAssertionDataset: checks
  definitions/a.js: |-
    declare({name:"raw"});
    publish("c",{type:"table",assertions:{nonNull:"x",uniqueKeys:[["a"],["b","c"]]}}).schema("zz").database("other").query("select 1").tags("q").preOps(["a"," "]).postOps(ctx=>`b ${ctx.self()}`);
    publish("i",{type:"incremental",uniqueKey:["a"]}).preOps(ctx=>ctx.when(ctx.incremental(),"x")).query(ctx=>`select ${ctx.incremental()} ${ctx.tags(["late"])} ${ctx.dependencies("raw")}`);
    operate("o").queries(ctx=>`create table ${ctx.self()}`).hasOutput(true).tags(["a","a"]).dependencies(["c",{name:"i"}]);
    operate("p",{tags:["t"],disabled:true}).queries("select 1");
    assert("s").query(ctx=>`select ${ctx.ref("o")} ${ctx.name()} ${ctx.schema()}`).tags("z").disabled();
    assert("s2",{schema:"mine",dependencies:["zz.c"]}).query("select 1");
    publish("d",{type:"table",disabled:true,tags:["a"],assertions:{uniqueKey:"a"}}).query("select 1");
    publish("v",{schema:"x"}).query("select 1").assertions({rowConditions:["a>1"],uniqueKeys:[]});
expect:
  actions:
    other.zz.c:
      type: table
      query: select 1
      pre_operations:
      - a
      post_operations:
      - b `other.zz.c`
    p.checks.core_c_assertions_rowConditions:
      type: assertion
      dependencies:
      - other.zz.c
      query: |2

        SELECT
          'x IS NOT NULL' AS failing_row_condition,
          *
        FROM `other.zz.c`
        WHERE NOT (x IS NOT NULL)
    p.checks.core_c_assertions_uniqueKey_0:
      type: assertion
      dependencies:
      - other.zz.c
      query: |2

        SELECT
          *
        FROM (
          SELECT
            a,
            COUNT(1) AS index_row_count
          FROM `other.zz.c`
          GROUP BY a
          ) AS data
        WHERE index_row_count > 1
    p.checks.core_c_assertions_uniqueKey_1:
      type: assertion
      dependencies:
      - other.zz.c
      query: |2

        SELECT
          *
        FROM (
          SELECT
            b, c,
            COUNT(1) AS index_row_count
          FROM `other.zz.c`
          GROUP BY b, c
          ) AS data
        WHERE index_row_count > 1
    p.checks.core_d_assertions_uniqueKey_0:
      type: assertion
      dependencies:
      - p.core.d
      query: |2

        SELECT
          *
        FROM (
          SELECT
            a,
            COUNT(1) AS index_row_count
          FROM `p.core.d`
          GROUP BY a
          ) AS data
        WHERE index_row_count > 1
    p.checks.s:
      type: assertion
      dependencies:
      - p.core.o
      query: select `p.core.o` s checks
    p.checks.x_v_assertions_rowConditions:
      type: assertion
      dependencies:
      - p.x.v
      query: |2

        SELECT
          'a>1' AS failing_row_condition,
          *
        FROM `p.x.v`
        WHERE NOT (a>1)
    p.core.d:
      type: table
      query: select 1
    p.core.i:
      type: incremental
      dependencies:
      - p.core.raw
      query: 'select false  '
      incremental_query: 'select true  '
      incremental_pre_operations:
      - x
    p.core.o:
      type: operations
      dependencies:
      - other.zz.c
      - p.core.i
      queries:
      - create table `p.core.o`
    p.core.p:
      type: operations
      queries:
      - select 1
    p.core.raw:
      type: declaration
    p.mine.s2:
      type: assertion
      dependencies:
      - other.zz.c
      query: select 1
    p.x.v:
      type: view
      query: select 1
  config:
    other.zz.c:
      tags:
      - q
    p.checks.core_c_assertions_rowConditions:
      tags:
      - q
    p.checks.core_c_assertions_uniqueKey_0:
      tags:
      - q
    p.checks.core_c_assertions_uniqueKey_1:
      tags:
      - q
    p.checks.core_d_assertions_uniqueKey_0:
      tags:
      - a
      disabled: true
    p.checks.s:
      tags:
      - z
      disabled: true
    p.core.d:
      tags:
      - a
      disabled: true
    p.core.i:
      tags:
      - late
      - late
      unique_key:
      - a
    p.core.o:
      tags:
      - a
      has_output: true
    p.core.p:
      tags:
      - t
      disabled: true
