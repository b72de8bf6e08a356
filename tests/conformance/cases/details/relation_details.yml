about: the less used attributes of relations and columns
files:
  models/up.sql: '{{ config(materialized=''table'') }} select 1::decimal(8,2) as d, ''a'' as t, {''x'': 1, ''y'':
    {''z'': ''a''}} as st, 1.5::double f'
  models/a.sql: '{% set r = ref(''up'') %}select $${{ r.type }}$$ as c0, $${{ r.is_table }}$$ as c1, $${{ r is mapping
    }}$$ as c2, $${{ r.get(''metadata'').type }}$$ as c3, $${{ r.render() }}$$ as c4, $${{ r.quote(identifier=false)
    }}$$ as c5, $${{ r.incorporate(type=''view'').is_view }}$$ as c6, $${{ r == ref(''up'') }}$$ as c7, $${{ r ==
    this }}$$ as c8, $${{ r.replace_path(schema=''z'') }}$$ as c9, $${{ r | string | length }}$$ as c10, $${{ r.path.schema
    }}$$ as c11, $${{ r.is_cte }}$$ as c12, $${{ r.matches(schema=''main'') }}$$ as c13'
  models/b.sql: '{% set cs = adapter.get_columns_in_relation(ref(''up'')) %}{% if execute %}select $${{ cs | map(attribute=''data_type'')
    | list }}$$ as c0, $${{ cs[0].is_numeric() }}$$ as c1, $${{ cs[0].is_number() }}$$ as c2, $${{ cs[0].numeric_precision
    }}$$ as c3, $${{ cs[1].char_size }}$$ as c4, $${{ cs[1].string_size() }}$$ as c5, $${{ cs[2].flatten() | map(attribute=''name'')
    | list }}$$ as c6, $${{ api.Column(''a'',''numeric'',numeric_precision=5,numeric_scale=2).data_type }}$$ as
    c7, $${{ api.Column.from_description(''a'',''varchar(12)'').data_type }}$$ as c8, $${{ api.Column.numeric_type(''numeric'',3,1)
    }}$$ as c9, $${{ cs[3].literal(2) }}$$ as c10{% endif %}'
steps:
- command: run
  expect:
    ok: true
    status:
      a: success
      b: success
      up: success
    changed:
      main.a:
        kind: view
        columns: [c0 VARCHAR, c1 VARCHAR, c2 VARCHAR, c3 VARCHAR, c4 VARCHAR, c5 VARCHAR, c6 VARCHAR, c7 VARCHAR,
          c8 VARCHAR, c9 VARCHAR, c10 VARCHAR, c11 VARCHAR, c12 VARCHAR, c13 VARCHAR]
        rows:
        - [None, 'False', 'True', DuckDBRelation, '"warehouse"."main"."up"', '"warehouse"."main".up', 'True', 'True',
          'False', '"warehouse"."z"."up"', '23', main, 'False', 'True']
      main.b:
        kind: view
        columns: [c0 VARCHAR, c1 VARCHAR, c2 VARCHAR, c3 VARCHAR, c4 VARCHAR, c5 VARCHAR, c6 VARCHAR, c7 VARCHAR,
          c8 VARCHAR, c9 VARCHAR, c10 VARCHAR]
        rows:
        - ['[''DECIMAL(8,2)'', ''character varying(256)'', ''STRUCT(x INTEGER, y STRUCT(z VARCHAR))'', ''DOUBLE'']',
          'False', 'False', None, None, '256', '[''st.x'', ''st.y.z'']', 'numeric(5,2)', character varying(12),
          'numeric(3,1)', '2::DOUBLE']
      main.up:
        kind: table
        columns: ['d DECIMAL(8,2)', t VARCHAR, 'st STRUCT(x INTEGER, y STRUCT(z VARCHAR))', f DOUBLE]
        rows:
        - ['1.00', a, '{''x'': 1, ''y'': {''z'': a}}', '1.5']
