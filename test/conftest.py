"""The fixtures; README.md describes them."""

from contextlib import ExitStack

import pytest

from harness import postgres, sqlite
from harness.cluster import Cluster, deaths
from harness.mock import Mock

HOSTS = [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("postgres", "sqlite")]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"pg", "cluster"} & set(item.fixturenames):
            item.add_marker("postgres")
        if "lite" in item.fixturenames:
            item.add_marker("sqlite")


def check_log(request, server):
    log = server.new_log()
    print(log, end="")  # shown if the test fails
    if not request.node.get_closest_marker("crashes"):
        assert not deaths(log)


@pytest.fixture(scope="session")
def shared_cluster():
    with Cluster() as server:
        yield server


@pytest.fixture
def cluster(request):
    with Cluster() as server:
        yield server
        check_log(request, server)


@pytest.fixture
def mock():
    with Mock() as server:
        yield server


@pytest.fixture
def open_database(request):
    """A function of a host and settings that returns a new database, dropped after the test."""
    defaults = {"http_allow": "127.0.0.1"} if "mock" in request.fixturenames else {}
    for marker in reversed(list(request.node.iter_markers("settings"))):
        defaults.update(marker.kwargs)

    def open_one(host, **settings):
        settings = {**defaults, **settings}
        if host == "sqlite":
            return stack.enter_context(sqlite.temporary_database(settings))
        if own_cluster:
            server = own_cluster
        else:
            server = request.getfixturevalue("shared_cluster")
            stack.callback(check_log, request, server)
        return stack.enter_context(postgres.temporary_database(server, settings))

    own_cluster = "cluster" in request.fixturenames and request.getfixturevalue("cluster")
    with ExitStack() as stack:
        yield open_one


@pytest.fixture(params=HOSTS)
def host(request):
    return request.param


@pytest.fixture
def db(host, open_database):
    return open_database(host)


@pytest.fixture
def pg(open_database):
    return open_database("postgres")


@pytest.fixture
def lite(open_database):
    return open_database("sqlite")
