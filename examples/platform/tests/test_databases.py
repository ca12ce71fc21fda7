"""These make and drop real databases, on the server that DBAAS_POSTGRES_URL names."""

import subprocess
from base64 import b64decode, b64encode
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from dbaas import postgres
from dbaas.kinds import AlphaDatabase, AlphaSpec, Database, DatabaseSpec
from dbaas.models import Team
from django.contrib.auth.models import User
from django.core.management import call_command

from controlplane.client import client_for
from controlplane.extensions import Forbidden
from controlplane.testing import ApiError


@pytest.fixture
def api(transactional_db, settings, tmp_path, controlplane):
    """A client in the namespace of a team that has 10 GB."""
    settings.DBAAS_BACKUP_DIR = tmp_path
    Team.objects.create(slug=controlplane.namespace, storage_gb=10)
    controlplane.settle()
    return controlplane.client


@pytest.fixture
def orders(api, controlplane):
    api.create(Database(name="orders"))
    controlplane.settle()
    return api.get(Database, "orders")


def login(api, database):
    secret = api.get("v1", "Secret", database.status.secret_name, namespace=database.metadata.namespace)
    return {key: b64decode(value).decode() for key, value in secret["data"].items()}


def run(login, statement="SELECT 1"):
    with psycopg.connect(**login) as connection:
        return connection.execute(statement).statusmessage


def test_a_database_and_its_role_go_with_the_object_even_while_in_use(api, controlplane, orders):
    with psycopg.connect(**login(api, orders), autocommit=True) as connection:
        connection.execute("CREATE TABLE items (id int)")
        api.delete(Database, "orders")
        controlplane.settle()

    assert api.list(Database) == api.list("v1", "Secret") == []
    with postgres.connect() as server:  # A role cannot go before its database.
        assert not server.execute("SELECT FROM pg_roles WHERE rolname = %s", [orders.sql_name]).rowcount


def test_rotation_replaces_the_password_and_other_changes_keep_it(api, controlplane, orders):
    old = login(api, orders)
    api.patch(Database, "orders", {"spec": {"connections": 5}})
    controlplane.settle()
    assert login(api, orders) == old

    api.action(Database, "orders", "rotate")
    controlplane.settle()

    assert run(login(api, orders)) == "SELECT 1"
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        run(old)


def test_a_password_of_the_teams_own_stays_text(api, controlplane, orders):
    password = "it's 100% {mine}; --\\"
    api.patch("v1", "Secret", "orders", {"data": {"password": b64encode(password.encode()).decode()}})
    controlplane.settle()

    assert run(login(api, orders) | {"password": password}) == "SELECT 1"


@pytest.mark.parametrize("statement", ["ALTER ROLE", "CREATE DATABASE", "REVOKE"])
def test_provisioning_goes_on_after_a_crash(api, controlplane, monkeypatch, statement):
    execute, crashes = psycopg.Connection.execute, [OSError("crash")]

    def crash_once(connection, query, *arguments):
        if statement in str(query) and crashes:
            raise crashes.pop()
        return execute(connection, query, *arguments)

    monkeypatch.setattr(psycopg.Connection, "execute", crash_once)
    api.create(Database(name="orders"))
    controlplane.settle()

    assert not crashes
    assert run(login(api, api.get(Database, "orders"))) == "SELECT 1"


def test_a_backup_holds_the_rows(api, orders, tmp_path):
    run(login(api, orders), "CREATE TABLE items AS SELECT 'teapot' AS name")

    api.action(Database, "orders", "back-up")

    file = tmp_path / api.get(Database, "orders").status.last_backup
    assert "teapot" in subprocess.check_output(["pg_restore", "--file=-", file], text=True)


def test_either_version_reads_what_the_other_wrote(api):
    api.create(AlphaDatabase(name="old", spec=AlphaSpec(size=3, clients=7)))

    assert api.get(Database, "old").spec == DatabaseSpec(storage_gb=3, connections=7)
    assert api.get(AlphaDatabase, "old").spec == AlphaSpec(size=3, clients=7)


def test_of_eight_parallel_orders_only_those_that_fit_the_quota_pass(api):
    def order(number):
        try:
            api.create(Database(name=f"db-{number}", spec=DatabaseSpec(storage_gb=3)))
        except ApiError as error:
            return "exceeded quota" in str(error) and error.code
        return 201

    with ThreadPoolExecutor(8) as pool:
        assert sorted(pool.map(order, range(8))) == [201] * 3 + [403] * 5


def test_a_namespace_without_a_team_gets_no_database(api):
    with pytest.raises(ApiError, match="the namespace default belongs to no team"):
        api.create(Database(name="orders", namespace="default"))


def test_a_member_orders_for_their_own_team_and_reaches_no_others_database(api, controlplane, orders):
    call_command("onboard", "shop", "ann")
    controlplane.settle()
    ann = client_for(User.objects.get(username="ann"))

    ann.create(Database(name="orders", namespace="shop"))
    controlplane.settle()

    hers = login(api, ann.get(Database, "shop/orders"))
    assert run(hers) == "SELECT 1"
    with pytest.raises(psycopg.OperationalError, match="permission denied"):
        run(hers | {"dbname": orders.sql_name})
    with pytest.raises(Forbidden):
        ann.create(Database(name="more", namespace=controlplane.namespace))
