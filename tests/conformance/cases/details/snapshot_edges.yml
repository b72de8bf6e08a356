about: null and duplicate keys, date stamps and a snapshot with hooks and an alias
files:
  snapshots/s.sql: '{% snapshot s %}{{ config(unique_key=''id'', strategy=''timestamp'', updated_at=''day'', alias=''h'',
    post_hook=''create or replace table n as select count(*) c from {{ this }}'') }} select * from src {% endsnapshot
    %}'
steps:
- sql: create table src as from (values (1,'a',date '2024-01-01'),(null,'n',date '2024-01-01'),(2,'b',date '2024-01-01'),(2,'c',date
    '2024-01-01'),(3,'x',null)) t(id,v,day)
  command: snapshot
  expect:
    ok: true
    status:
      s: success
    changed:
      main.h:
        kind: table
        columns: [id INTEGER, v VARCHAR, day DATE, dbt_scd_id VARCHAR, dbt_updated_at DATE, dbt_valid_from DATE,
          dbt_valid_to DATE]
        rows:
        - ['1', a, '2024-01-01', cde1dfff4b7a496e6dd05230c598c632, '2024-01-01', '2024-01-01', null]
        - ['2', b, '2024-01-01', cb3b8c20866566a76e23a7a55b7c304c, '2024-01-01', '2024-01-01', null]
        - ['2', c, '2024-01-01', cb3b8c20866566a76e23a7a55b7c304c, '2024-01-01', '2024-01-01', null]
        - ['3', x, null, eec250c1ce93e1977f730c44dd8e5e4d, null, null, null]
        - [null, n, '2024-01-01', 94f3749389791d033427bf7512dd7162, '2024-01-01', '2024-01-01', null]
      main.n:
        kind: table
        columns: [c BIGINT]
        rows:
        - ['5']
- sql: update src set day = '2024-02-01' where id in (2, 3)
  command: snapshot
  expect:
    ok: true
    status:
      s: success
    changed:
      main.h:
        kind: table
        columns: [id INTEGER, v VARCHAR, day DATE, dbt_scd_id VARCHAR, dbt_updated_at DATE, dbt_valid_from DATE,
          dbt_valid_to DATE]
        rows:
        - ['1', a, '2024-01-01', cde1dfff4b7a496e6dd05230c598c632, '2024-01-01', '2024-01-01', null]
        - ['2', b, '2024-01-01', cb3b8c20866566a76e23a7a55b7c304c, '2024-01-01', '2024-01-01', '2024-02-01']
        - ['2', b, '2024-02-01', f5faabc5545e813c5136c8c4a20449e7, '2024-02-01', '2024-02-01', null]
        - ['2', b, '2024-02-01', f5faabc5545e813c5136c8c4a20449e7, '2024-02-01', '2024-02-01', null]
        - ['2', c, '2024-01-01', cb3b8c20866566a76e23a7a55b7c304c, '2024-01-01', '2024-01-01', '2024-02-01']
        - ['2', c, '2024-02-01', f5faabc5545e813c5136c8c4a20449e7, '2024-02-01', '2024-02-01', null]
        - ['2', c, '2024-02-01', f5faabc5545e813c5136c8c4a20449e7, '2024-02-01', '2024-02-01', null]
        - ['3', x, null, eec250c1ce93e1977f730c44dd8e5e4d, null, null, null]
        - [null, n, '2024-01-01', 94f3749389791d033427bf7512dd7162, '2024-01-01', '2024-01-01', null]
        - [null, n, '2024-01-01', 94f3749389791d033427bf7512dd7162, '2024-01-01', '2024-01-01', null]
      main.n:
        kind: table
        columns: [c BIGINT]
        rows:
        - ['10']
- sql: alter table src drop column v; update src set day = '2024-03-01' where id = 1
  command: build --full-refresh
  expect:
    ok: true
    status:
      s: success
    changed:
      main.h:
        kind: table
        columns: [id INTEGER, v VARCHAR, day DATE, dbt_scd_id VARCHAR, dbt_updated_at DATE, dbt_valid_from DATE,
          dbt_valid_to DATE]
        rows:
        - ['1', a, '2024-01-01', cde1dfff4b7a496e6dd05230c598c632, '2024-01-01', '2024-01-01', '2024-03-01']
        - ['1', null, '2024-03-01', dc9dc34a5f91f5aafc7ef3eccf85111a, '2024-03-01', '2024-03-01', null]
        - ['2', b, '2024-01-01', cb3b8c20866566a76e23a7a55b7c304c, '2024-01-01', '2024-01-01', '2024-02-01']
        - ['2', b, '2024-02-01', f5faabc5545e813c5136c8c4a20449e7, '2024-02-01', '2024-02-01', null]
        - ['2', b, '2024-02-01', f5faabc5545e813c5136c8c4a20449e7, '2024-02-01', '2024-02-01', null]
        - ['2', c, '2024-01-01', cb3b8c20866566a76e23a7a55b7c304c, '2024-01-01', '2024-01-01', '2024-02-01']
        - ['2', c, '2024-02-01', f5faabc5545e813c5136c8c4a20449e7, '2024-02-01', '2024-02-01', null]
        - ['2', c, '2024-02-01', f5faabc5545e813c5136c8c4a20449e7, '2024-02-01', '2024-02-01', null]
        - ['3', x, null, eec250c1ce93e1977f730c44dd8e5e4d, null, null, null]
        - [null, n, '2024-01-01', 94f3749389791d033427bf7512dd7162, '2024-01-01', '2024-01-01', null]
        - [null, n, '2024-01-01', 94f3749389791d033427bf7512dd7162, '2024-01-01', '2024-01-01', null]
        - [null, null, '2024-01-01', 94f3749389791d033427bf7512dd7162, '2024-01-01', '2024-01-01', null]
      main.n:
        kind: table
        columns: [c BIGINT]
        rows:
        - ['12']
