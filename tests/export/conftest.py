import os
from functools import partial
from urllib.parse import urlsplit

import pytest
from export.engines import RUNNERS, run_mysql, run_postgres

SERVERS = {"postgres": run_postgres, "mysql": run_mysql}


def _address(variable):
    return os.environ.get(variable) or pytest.skip(f"set {variable} to test against that server")


@pytest.fixture(scope="session")
def postgres():
    """.ci/postgres.sh starts a server and sets the variable."""
    address = _address("TREEWISE_TEST_POSTGRES")
    with pytest.importorskip("psycopg").connect(address) as connection:
        yield connection


@pytest.fixture(scope="session")
def mysql():
    url = urlsplit(_address("TREEWISE_TEST_MYSQL"))
    with pytest.importorskip("pymysql").connect(
        host=url.hostname, port=url.port, user=url.username, password=url.password, database=url.path[1:]
    ) as connection:
        yield connection


def _runner(request):
    if request.param in SERVERS:
        return partial(SERVERS[request.param], connection=request.getfixturevalue(request.param))
    return RUNNERS[request.param]


@pytest.fixture(params=[*RUNNERS, *SERVERS])
def run(request):
    """Each way to execute an export."""
    return _runner(request)


@pytest.fixture(params=["sqlite", "duckdb", *SERVERS])
def run_sql(request):
    return _runner(request)
