# What `help` adds to the signatures, which come from the code.

commands:
  run: "%nb run -s fares+ --full-refresh"
  build: "%nb build -s +fares"
  test: "%nb test -s fares"
  seed: "%nb seed data/rides.csv"
  snapshot: "%nb snapshot -s ride_history"
  run-operation: "%nb run-operation tidy --args '{days: 7}'"
  compile: "%nb compile fares"
  ls: "%nb ls -s +fares --output name"
  show: "%nb show fares --cte paid"
  connect: "%nb connect taxi.duckdb"
  drop: "%nb drop fares"
  open: "%nb open taxi_project"
  export: "%nb export taxi_project"
  diff: "%nb diff fares fares_v2 --key ride_id"
  drift: "%nb drift fares"
  replay: "%nb replay fares --source rides --by loaded_at"
  history: "%nb history fares"
  undo: "%nb undo fares"
  keys: "%nb keys fares"
  trace: "%nb trace fares"
  lineage: "%nb lineage fares.tip"
  migrate: "%nb migrate load_fares.sql --dialect postgres"
  compare: "%nb compare fares --on sc://localhost:15002"
  help: "%nb help dbt_utils.star"

# A line about each, then an example on the sample data. A generic test's is its entry in YAML.
names:
  ref: |
    The relation of a model, seed, snapshot or frame; makes it a parent.
    select * from {{ ref('rides') }}

  source: |
    The relation of a table declared under sources.
    select * from {{ source('raw', 'rides') }}

  this: |
    The model's own relation.
    select '{{ this.identifier }}' as built_as

  config: |
    Sets the model's materialization and other options.
    {{ config(materialized='incremental', unique_key=['city', 'ride_id']) }}
    select * from {{ ref('rides') }}

  var: |
    A variable from --vars or the project.
    select * from {{ ref('rides') }} where fare > {{ var('least_fare', 10) }}

  env_var: |
    An environment variable, as text.
    select '{{ env_var('REGION', 'us') }}' as region

  target: |
    The connection's name, type, database and schema.
    select '{{ target.name }}' as environment

  is_incremental: |
    True when an incremental model's table exists and is not being refreshed in full.
    select * from {{ ref('rides') }}
    {% if is_incremental() %}
    where loaded_at > (select max(loaded_at) from {{ this }})
    {% endif %}

  execute: |
    False while the template is parsed, true when it runs.
    select {{ run_query('select 42')[0][0] if execute else 0 }} as answer

  run_query: |
    Runs SQL while the template renders, and returns its rows.
    {% set rows = run_query('select max(fare) from ' ~ ref('rides')) %}
    select {{ rows[0][0] if execute else 0 }} as top_fare

  log: |
    Writes a message to the run's output when info is true.
    {{ log('Building', info=true) }}
    select 1 as one

  dbt.any_value: |
    Any one value of a group.
    select {{ dbt.any_value('city') }} from {{ ref('rides') }}

  dbt.bool_or: |
    Whether a condition holds for any row of a group.
    select {{ dbt.bool_or('tip > 5') }} from {{ ref('rides') }}

  dbt.listagg: |
    A group's values, joined into one text.
    select {{ dbt.listagg('city', "', '", 'order by city') }} from {{ ref('rides') }}

  dbt.array_construct: |
    An array of these values.
    select {{ dbt.array_construct([1, 2, 3]) }}

  dbt.array_append: |
    An array with one more element.
    select {{ dbt.array_append(dbt.array_construct([1]), 2) }}

  dbt.array_concat: |
    Two arrays as one.
    select {{ dbt.array_concat(dbt.array_construct([1]), dbt.array_construct([2])) }}

  dbt.equals: |
    Whether two expressions are equal.
    select {{ dbt.equals('tip', 'fare') }} from {{ ref('rides') }}

  dbt.except: |
    The set operator EXCEPT.
    select 1 {{ dbt.except() }} select 2

  dbt.intersect: |
    The set operator INTERSECT.
    select 1 {{ dbt.intersect() }} select 1

  dbt.get_quoted_csv: |
    Column names, quoted and joined by commas.
    select {{ get_quoted_csv(['city', 'fare']) }} from {{ ref('rides') }}

  dbt.current_timestamp: |
    The time now.
    select {{ dbt.current_timestamp() }} as built_at

  dbt.date: |
    A date from its year, month and day.
    select {{ dbt.date(2024, 3, 4) }}

  dbt.date_trunc: |
    A time, cut down to the start of its day, month or other part.
    select {{ dbt.date_trunc('hour', 'started_at') }} from {{ ref('rides') }}

  dbt.dateadd: |
    A time, moved by a number of days or other parts.
    select {{ dbt.dateadd('day', -3, 'started_at') }} from {{ ref('rides') }}

  dbt.datediff: |
    How many boundaries of a part lie between two times.
    select {{ dbt.datediff('started_at', 'loaded_at', 'minute') }} from {{ ref('rides') }}

  dbt.last_day: |
    The last day of a date's month, quarter or year.
    select {{ dbt.last_day('started_at', 'month') }} from {{ ref('rides') }}

  dbt.concat: |
    Several texts as one.
    select {{ dbt.concat(['city', 'payment']) }} from {{ ref('rides') }}

  dbt.hash: |
    The MD5 hash of a value's text.
    select {{ dbt.hash('city') }} from {{ ref('rides') }}

  dbt.length: |
    The number of characters in a text.
    select {{ dbt.length('city') }} from {{ ref('rides') }}

  dbt.position: |
    Where one text starts within another, from 1.
    select {{ dbt.position("'o'", 'city') }} from {{ ref('rides') }}

  dbt.replace: |
    A text with one part replaced by another.
    select {{ dbt.replace('payment', "'card'", "'credit'") }} from {{ ref('rides') }}

  dbt.right: |
    The last characters of a text.
    select {{ dbt.right('city', 3) }} from {{ ref('rides') }}

  dbt.split_part: |
    One of the parts between a text's delimiters, from 1.
    select {{ dbt.split_part("'a-b'", "'-'", 2) }}

  dbt.string_literal: |
    A Jinja value in SQL's quotes.
    select {{ dbt.string_literal('Boston') }}

  dbt.escape_single_quotes: |
    A text with its single quotes doubled.
    select '{{ dbt.escape_single_quotes("O'Hare") }}'

  dbt.cast: |
    A value as another type.
    select {{ dbt.cast('ride_id', dbt.type_string()) }} from {{ ref('rides') }}

  dbt.safe_cast: |
    A value as another type, by the adapter's most forgiving cast.
    select {{ dbt.safe_cast('fare', dbt.type_int()) }} from {{ ref('rides') }}

  dbt.cast_bool_to_text: |
    A condition as the text true or false.
    select {{ dbt.cast_bool_to_text('1 < 2') }}

  dbt.test_unique: |
    Fails for each value that repeats.
    unique: {column_name: started_at}

  dbt.test_not_null: |
    Fails for each NULL.
    not_null: {column_name: city}

  dbt.test_accepted_values: |
    Fails for each value that is not listed.
    accepted_values: {column_name: payment, values: [card, cash, wallet]}

  dbt.test_relationships: |
    Fails for each value that another model lacks.
    relationships: {column_name: city, to: ref('cities'), field: city}

  dbt_utils.generate_surrogate_key: |
    One hash over several columns, NULLs included.
    select {{ dbt_utils.generate_surrogate_key(['city', 'ride_id']) }} as ride_key
    from {{ ref('rides') }}

  dbt_utils.star: |
    A relation's columns as a select list, less those left out.
    select {{ dbt_utils.star(ref('rides'), except=['tip']) }} from {{ ref('rides') }}

  dbt_utils.pivot: |
    One aggregate column for each of a column's values.
    select city, {{ dbt_utils.pivot('payment', ['card', 'cash']) }}
    from {{ ref('rides') }} group by city

  dbt_utils.unpivot: |
    A query that turns columns into rows of name and value.
    {{ dbt_utils.unpivot(ref('rides'), exclude=['city', 'ride_id']) }}

  dbt_utils.union_relations: |
    A query that stacks relations, matching their columns by name.
    {{ dbt_utils.union_relations([ref('rides'), ref('cities')]) }}

  dbt_utils.deduplicate: |
    A query that keeps the first row of each group.
    {{ dbt_utils.deduplicate(ref('rides'), 'city, ride_id', 'loaded_at desc') }}

  dbt_utils.group_by: |
    A GROUP BY over the first n columns.
    select city, payment, count(*) from {{ ref('rides') }} {{ dbt_utils.group_by(2) }}

  dbt_utils.date_spine: |
    A query with a row for each period from the start up to, but not including, the end.
    {{ dbt_utils.date_spine('day', "date '2024-03-01'", "date '2024-03-08'") }}

  dbt_utils.generate_series: |
    A query with the numbers from 1 to the bound.
    {{ dbt_utils.generate_series(5) }}

  dbt_utils.get_column_values: |
    A column's distinct values, as a Jinja list.
    {% set kinds = dbt_utils.get_column_values(ref('rides'), 'payment') %}
    select {{ dbt_utils.pivot('payment', kinds) }} from {{ ref('rides') }}

  dbt_utils.get_single_value: |
    A query's first value, as a Jinja value.
    select {{ dbt_utils.get_single_value('select max(fare) from ' ~ ref('rides'), 0) }}

  dbt_utils.get_query_results_as_dict: |
    A query's values by column name.
    select {{ dbt_utils.get_query_results_as_dict('select 1 as n') | length }}

  dbt_utils.get_filtered_columns_in_relation: |
    A relation's column names, less those left out.
    select {{ dbt_utils.get_filtered_columns_in_relation(ref('rides'), ['tip']) | length }}

  dbt_utils.get_relations_by_pattern: |
    The relations whose schema and name are LIKE these patterns.
    select {{ dbt_utils.get_relations_by_pattern('main', 'ride%') | length }}

  dbt_utils.get_relations_by_prefix: |
    The relations of a schema whose names start alike.
    select {{ dbt_utils.get_relations_by_prefix('main', 'ride') | length }}

  dbt_utils.safe_add: |
    A sum in which NULL counts as 0.
    select {{ dbt_utils.safe_add(['fare', 'tip']) }} from {{ ref('rides') }}

  dbt_utils.safe_subtract: |
    A difference in which NULL counts as 0.
    select {{ dbt_utils.safe_subtract(['fare', 'tip']) }} from {{ ref('rides') }}

  dbt_utils.safe_divide: |
    A quotient that is NULL when the divisor is 0.
    select {{ dbt_utils.safe_divide('fare', 'tip') }} from {{ ref('rides') }}

  dbt_utils.width_bucket: |
    Which of some equal ranges a number is in.
    select {{ dbt_utils.width_bucket('fare', 0, 100, 10) }} from {{ ref('rides') }}

  dbt_utils.haversine_distance: |
    The distance between two points on the globe.
    select {{ dbt_utils.haversine_distance(42.36, -71.06, 41.88, -87.63, 'km') }}

  dbt_utils.slugify: |
    A text made fit to be a column's name.
    select 1 as {{ dbt_utils.slugify('Booking fee') }}

  dbt_utils.get_url_host: |
    The host of a URL.
    select {{ dbt_utils.get_url_host("'https://example.com/a?b=1'") }}

  dbt_utils.get_url_path: |
    The path of a URL.
    select {{ dbt_utils.get_url_path("'https://example.com/a?b=1'") }}

  dbt_utils.get_url_parameter: |
    One parameter of a URL.
    select {{ dbt_utils.get_url_parameter("'https://example.com/a?b=1'", 'b') }}

  dbt_utils.test_accepted_range: |
    Fails for each value outside a range.
    dbt_utils.accepted_range: {column_name: fare, min_value: 0}

  dbt_utils.test_expression_is_true: |
    Fails for each row for which a condition is false.
    dbt_utils.expression_is_true: {expression: started_at < loaded_at}

  dbt_utils.test_unique_combination_of_columns: |
    Fails for each combination that repeats.
    dbt_utils.unique_combination_of_columns: {combination_of_columns: [city, ride_id]}

  dbt_utils.test_equal_rowcount: |
    Fails if another model has more or fewer rows.
    dbt_utils.equal_rowcount: {compare_model: ref('rides')}

  dbt_utils.test_equality: |
    Fails for each row that only one of two models has.
    dbt_utils.equality: {compare_model: ref('rides')}
