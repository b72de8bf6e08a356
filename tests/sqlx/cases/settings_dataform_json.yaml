about: dataform.json has the older names for the same settings.
files:
  dataform.json: '{"warehouse":"bigquery","defaultDatabase":"p","defaultSchema":"s","defaultLocation":"EU","schemaSuffix":"x","databaseSuffix":"y","tablePrefix":"z","vars":{"a":"b"}}'
  definitions/a.sqlx: |-
    config {type:"table",assertions:{nonNull:["a"]}}
    select ${dataform.projectConfig.vars.a} ${database()} ${dataform.projectConfig.schemaSuffix}
expect:
  actions:
    p_y.s_x.z_a:
      type: table
      query: |2-

        select b p_y x
    p_y.s_x.z_s_a_assertions_rowConditions:
      type: assertion
      dependencies:
      - p_y.s_x.z_a
      query: |2

        SELECT
          'a IS NOT NULL' AS failing_row_condition,
          *
        FROM `p_y.s_x.z_a`
        WHERE NOT (a IS NOT NULL)
