about: less common members of the adapter, relations, results and dbt's macros
files:
  models/answers.sql: |
    {% if execute %}
    {% set rows = run_query('from kinds order by n') %}
    {% set kinds = api.Relation.create('warehouse', 'main', 'kinds') %}
    {% for answer in [
      rows.group_by('kind')['a'].columns['n'].values(),
      rows.columns['kind'].values_without_nulls_sorted(),
      run_query("select time '10:00', interval 2 day, [timestamp '2024-01-01 10:00']").rows[0].values(),
      run_query('select 1 a, 2 a, 3 a_2').column_names,
      adapter.execute('from kinds', fetch=true, limit=2)[1].rows | length,
      adapter.already_exists('main', 'kinds'),
      adapter.get_column_schema_from_query("select {'x': 1} as s")[0].name,
      adapter.get_columns_in_relation(kinds)[1].expanded_data_type,
      api.Relation.create(schema='s', identifier='x', include_policy={'schema': false}),
      list_relations_without_caching(kinds) | selectattr('name', 'eq', 'kinds') | map(attribute='type') | list,
      'main' in list_schemas('warehouse').columns[0].values(),
      dates_in_range('20240228', '20240301', out_fmt='%d/%m'),
      partition_range('20240101,20240102'),
      dbt_utils.get_column_values(kinds, 'kind', order_by='min(n) limit 1'),
    ] %}
    select {{ loop.index }} as n, $${{ answer }}$$ as answer {{ 'union all' if not loop.last }}
    {% endfor %}
    {% endif %}
steps:
- sql: create table kinds as from (values (1, 'a'), (2, null), (3, 'a')) t(n, kind)
  command: run
  expect:
    ok: true
    status:
      answers: success
    changed:
      main.answers:
        kind: view
        columns: [n INTEGER, answer VARCHAR]
        rows:
        - ['1', '(1, 3)']
        - ['10', '[''table'']']
        - ['11', 'True']
        - ['12', '[''28/02'', ''29/02'', ''01/03'']']
        - ['13', '[''20240101'', ''20240102'']']
        - ['14', '[''a'']']
        - ['2', '[''a'', ''a'']']
        - ['3', '(''10:00:00'', ''2 days, 0:00:00'', ''["2024-01-01T10:00:00"]'')']
        - ['4', '(''a'', ''a_2'', ''a_2_2'')']
        - ['5', '2']
        - ['6', 'True']
        - ['7', s.x]
        - ['8', character varying(256)]
        - ['9', '"x"']
