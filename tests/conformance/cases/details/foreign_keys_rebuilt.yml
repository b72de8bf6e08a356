about: tables joined by foreign keys can be rebuilt together, but a parent not alone; some constraints are passed
  over
files:
  models/teams.sql: |
    select {{ var('team', 1) }} as id
  models/players.sql: |
    select id, id as team from {{ ref('teams') }}
  models/goals.sql: |
    select id as player, null::int as "in minute", {'y': 'a', 'x': 1} as spot from {{ ref('players') }}
  models/schema.yml: |
    models:
      - name: teams
        config: &enforced {materialized: table, contract: {enforced: true}}
        columns:
          - {name: id, data_type: int, constraints: [{type: primary_key}, {type: check}]}
      - name: players
        config: *enforced
        columns:
          - {name: id, data_type: int, constraints: [{type: primary_key}]}
          - {name: team, data_type: int, constraints: [{type: foreign_key, to: ref('teams'), to_columns: [id]}]}
      - name: goals
        config: *enforced
        constraints: [{type: not_null, columns: ['"in minute"']}]
        columns:
          - {name: player, data_type: int, constraints: [{type: foreign_key, expression: '{{ target.schema }}.players (id)'}]}
          - {name: '"in minute"', data_type: int}
          - {name: spot, data_type: 'struct(x int, y text)'}
steps:
- command: run
  expect:
    ok: true
    status:
      goals: success
      players: success
      teams: success
    changed:
      main.goals:
        kind: table
        columns: [player INTEGER, in minute INTEGER, 'spot STRUCT(x INTEGER, y VARCHAR)']
        rows:
        - ['1', null, '{''x'': 1, ''y'': a}']
      main.players:
        kind: table
        columns: [id INTEGER, team INTEGER]
        rows:
        - ['1', '1']
      main.teams:
        kind: table
        columns: [id INTEGER]
        rows:
        - ['1']
- command: 'run --vars "{team: 2}"'
  expect:
    ok: true
    status:
      goals: success
      players: success
      teams: success
    changed:
      main.goals:
        kind: table
        columns: [player INTEGER, in minute INTEGER, 'spot STRUCT(x INTEGER, y VARCHAR)']
        rows:
        - ['2', null, '{''x'': 1, ''y'': a}']
      main.players:
        kind: table
        columns: [id INTEGER, team INTEGER]
        rows:
        - ['2', '2']
      main.teams:
        kind: table
        columns: [id INTEGER]
        rows:
        - ['2']
- command: 'run -s teams --vars "{team: 3}"'
  mentions: [foreign key, goals]
  expect:
    ok: false
    status:
      teams: error
    changed: {}
