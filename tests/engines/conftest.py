"""One suite for every engine. It runs on DuckDB, or with TEST_ENGINE=spark on a local cluster."""

import os

import pytest

import nbtools
from benchmarks import spark_cluster

ON_SPARK = os.environ.get("TEST_ENGINE") == "spark"
collect_ignore = [] if ON_SPARK else ["spark"]


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    with spark_cluster.cluster(folder, spark_cluster.FOR_FEW_ROWS) as running:
        yield running


@pytest.fixture
def project(request):
    url = request.getfixturevalue("cluster").url if ON_SPARK else ":memory:"
    with nbtools.Project(url) as project:
        yield project
        if ON_SPARK:
            empty(project.connection)


@pytest.fixture
def engine(project):
    return project.engine


def empty(spark):
    for _, name, _ in spark.sql("show views").collect():
        spark.sql(f"drop view `{name}`")
    for _, name, _ in spark.sql("show tables").collect():
        spark.sql(f"drop table `{name}`")
    for (name,) in spark.sql("show schemas").collect():
        if name != "default":
            spark.sql(f"drop schema {name} cascade")
