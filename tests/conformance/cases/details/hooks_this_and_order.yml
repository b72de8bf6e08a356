about: this in a hook string is the real relation, and hooks run in order around the build
files:
  models/a.sql: '{{ config(materialized=''table'', alias=''b'', schema=''x'', pre_hook=["insert into log select
    count(*), ''pre'' from log", before_begin("insert into log select count(*), ''before'' from log")], post_hook=[after_commit("insert
    into log select count(*), ''after'' from log"), "insert into log select count(*), ''{{ this }}'' from log",
    "insert into log select count(*), ''" ~ this ~ "'' from log"]) }} select count(*) as n from log'
steps:
- sql: create table log (i int, note text)
  command: run
  expect:
    ok: true
    status:
      a: success
    changed:
      main.log:
        kind: table
        columns: [i INTEGER, note VARCHAR]
        rows:
        - ['0', before]
        - ['1', pre]
        - ['2', '"warehouse"."main_x"."b"']
        - ['3', '"warehouse"."main"."a"']
        - ['4', after]
      main_x.b:
        kind: table
        columns: [n BIGINT]
        rows:
        - ['2']
