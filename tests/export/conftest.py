import os
from functools import partial

import psycopg
import pytest
from export.engines import RUNNERS, run_postgres


@pytest.fixture(scope="session")
def postgres():
    if not (address := os.environ.get("TREEWISE_TEST_POSTGRES")):
        pytest.skip("set TREEWISE_TEST_POSTGRES, or source .ci/postgres.sh, to test against PostgreSQL")
    with psycopg.connect(address) as connection:
        yield connection


@pytest.fixture(params=[*RUNNERS, "postgres"])
def run(request):
    """Each way to execute an export."""
    if request.param == "postgres":
        return partial(run_postgres, connection=request.getfixturevalue("postgres"))
    return RUNNERS[request.param]
