about: filters, tests and functions that packages lean on
project: {}
files:
  macros/a.sql: '{% set top = 1 %}{% macro t(a, b) %}{{ top is defined }}{{ b is defined }}{% endmacro %}{% macro
    r() %}{% set x %}{{ return(3) }}{% endset %}no{% endmacro %}{% macro kw(a) %}{{ a }}{{ kwargs }}{% endmacro
    %}'
  models/a.sql: select $${{ t(1) }}$$ as c0, $${{ r() }}$$ as c1, $${{ kw(1, z=2) }}$$ as c2, $${{ {'a':1} | tojson
    }}$$ as c3, $${{ '%s-%d' % ('a', 2) }}$$ as c4, $${{ '{}x'.format(1) }}$$ as c5, $${{ dbt_version.split('.')[0]
    }}$$ as c6, $${{ target.profile_name }}$$ as c7, $${{ target.threads }}$$ as c8, $${{ model.unique_id }}$$ as
    c9, $${{ model.path }}$$ as c10, $${{ model.original_file_path }}$$ as c11, $${{ model.fqn }}$$ as c12, $${{
    model.package_name }}$$ as c13, $${{ model.relation_name }}$$ as c14, $${{ tojson(set([1]) | list) }}$$ as c15,
    $${{ fromjson('[1]') + [2] }}$$ as c16, $${{ toyaml('a') | trim }}$$ as c17, $${{ modules.datetime.datetime(2024,1,1).isoformat()
    }}$$ as c18, $${{ context['t'](1) }}$$ as c19, $${{ dbt.dateadd('day', 1, 'x') | length > 0 }}$$ as c20, $${{
    flags.STORE_FAILURES }}$$ as c21, $${{ range(3) | list }}$$ as c22, $${{ invocation_args_dict.which }}$$ as
    c23, $${{ selected_resources }}$$ as c24, $${{ [3,1] | sort | join }}$$ as c25, $${{ model.config.on_schema_change
    }}$$ as c26, $${{ model.config['post-hook'] }}$$ as c27, $${{ this.type }}$$ as c28, $${{ model.description
    }}$$ as c29, $${{ model.columns }}$$ as c30, $${{ config.get('alias', 'd') }}$$ as c31, $${{ config.get('unique_key',
    'd') }}$$ as c32, $${{ config.get('incremental_strategy', default='d') }}$$ as c33
steps:
- command: run
  expect:
    ok: true
    status:
      a: success
    changed:
      main.a:
        kind: view
        columns: [c0 VARCHAR, c1 VARCHAR, c2 VARCHAR, c3 VARCHAR, c4 VARCHAR, c5 VARCHAR, c6 VARCHAR, c7 VARCHAR,
          c8 VARCHAR, c9 VARCHAR, c10 VARCHAR, c11 VARCHAR, c12 VARCHAR, c13 VARCHAR, c14 VARCHAR, c15 VARCHAR,
          c16 VARCHAR, c17 VARCHAR, c18 VARCHAR, c19 VARCHAR, c20 VARCHAR, c21 VARCHAR, c22 VARCHAR, c23 VARCHAR,
          c24 VARCHAR, c25 VARCHAR, c26 VARCHAR, c27 VARCHAR, c28 VARCHAR, c29 VARCHAR, c30 VARCHAR, c31 VARCHAR,
          c32 VARCHAR, c33 VARCHAR]
        rows:
        - [FalseFalse, '3', '1{''z'': 2}', '{"a": 1}', a-2, 1x, '1', shop, '1', model.shop.a, a.sql, models/a.sql,
          '[''shop'', ''a'']', shop, '"warehouse"."main"."a"', '[1]', '[1, 2]', "a\n...", '2024-01-01T00:00:00',
          FalseFalse, 'True', 'False', '[0, 1, 2]', run, '[''model.shop.a'']', '13', ignore, '[]', None, '', '{}',
          None, None, None]
