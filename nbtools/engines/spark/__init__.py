"""Apache Spark, through Spark Connect, on plain Parquet.

| module | its job |
| link | sends SQL, and turns failures into our errors |
| versions | a table as a view over immutable parts, and the switch from one version to the next |
| store | transactions: new versions are staged, and read only by this connection until the end |
| edits | INSERT, DELETE, UPDATE and MERGE as rows to take out and rows to add |
| capture | which rows a run changed |
| engine | the `Engine` made of these |
"""

from nbtools.engines.spark.engine import Spark

__all__ = ["Spark"]
