"""A host project's users and groups, which it changes without telling the control plane."""

import sqlite3
from contextlib import ExitStack, closing

import pytest
import yaml

from controlplane.server import certificates
from controlplane.server.tls import TlsFiles
from tests.auth.callers import WHO_AM_I, add_config_map, bearer, let_watch
from tests.support.project import Project

# It has a UUID for a key, a required field, and neither groups nor `is_active`.
BARE_MODEL = """
import uuid

class Account(AbstractBaseUser):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    handle = models.CharField(max_length=20, unique=True)
    born = models.DateField()

    USERNAME_FIELD = "handle"
"""
APART = """
AUTH_USER_MODEL, USE_TZ = "members.Account", False
DATABASES["platform"] = DATABASES["default"] | {"NAME": BASE_DIR / "platform.sqlite3"}
CONTROLPLANE = {"DATABASE": "platform"}
"""
COMMANDS = """
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command

def command(line):
    try:
        call_command(*line.split())
    except ImproperlyConfigured as error:
        print("refused:", error)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("people"))
    project.add("commands.py", COMMANDS)
    return project.migrate()


@pytest.fixture(scope="module")
def tokens(project):
    """They are made before any server has run."""
    script = """
        from django.contrib.auth.models import Group
        from commands import command
        from members.models import Member

        for name in ("admin", "django:admin", "system:kube-scheduler", "disabled", "deleted", "moved", "demoted"):
            member = Member.objects.create(email=name, is_superuser=name in ("admin", "demoted"))
            member.groups.add(Group.objects.get_or_create(name="system:masters" if ":" in name else "dev")[0])
            print(name)
            command(f"token create {name}")
    """
    lines = project.python(script).splitlines()
    return dict(zip(lines[::2], map(bearer, lines[1::2]), strict=True))


@pytest.fixture(scope="module")
def api(project, tokens):
    with project.under_uvicorn() as served:
        yield served.api


@pytest.mark.parametrize(
    ("name", "known_as", "groups", "code"),
    [
        ("admin", "django:admin", ["dev", "system:masters"], 200),
        ("django:admin", "django:django:admin", ["django:system:masters"], 403),
        ("system:kube-scheduler", "django:system:kube-scheduler", ["django:system:masters"], 403),
    ],
)
def test_a_superuser_is_an_administrator_and_a_reserved_name_gains_nothing(api, tokens, name, known_as, groups, code):
    user = api.post(WHO_AM_I, {}, tokens[name]).body["status"]["userInfo"]

    assert (user["username"], user["groups"]) == (known_as, [*groups, "system:authenticated"])
    assert api.get("/api/v1/secrets", tokens[name]).code == code


def test_a_change_behind_our_back_holds_at_once_and_ends_watches(project, api, tokens):
    path = let_watch(api, "default", "Group", "dev")
    paths = {"disabled": path, "deleted": path, "moved": path, "demoted": "/api/v1/secrets?watch=true", "admin": path}
    script = """
        from members.models import Member

        Member.objects.filter(email="disabled").update(is_active=False)
        Member.objects.filter(email="deleted").delete()
        Member.groups.through.objects.filter(member__email="moved").delete()
        Member.objects.filter(email="demoted").update(is_superuser=False)
    """
    with ExitStack() as stack:
        watches = {name: stack.enter_context(api.watch(path, tokens[name])) for name, path in paths.items()}
        project.python(script)

        assert [api.get(paths.pop(name), tokens[name]).code for name in list(paths)[:4]] == [401, 401, 403, 403]
        untouched = watches.pop("admin")
        assert [list(events) for events in watches.values()] == [[]] * 4
        add_config_map(api, "default", "later")
        assert "later" in (event["object"]["metadata"]["name"] for event in untouched)


def test_commands_keep_the_projects_groups_and_obey_its_model(project):
    script = """
        from django.contrib.auth.models import Group
        from commands import command

        Group.objects.create(name="editors"), Group.objects.create(name="admin")
        for line in ("add bob", "add bob@example.com --group admin", "set-groups bob@example.com ops", "list"):
            command(f"user {line}")
        print(Group.objects.filter(name__in=["editors", "admin"]).count())
    """
    refusal, added, changed, *table, kept = project.python(script).splitlines()

    assert "members.Member refuses this user (email: Enter a valid email address.)" in refusal
    assert (added, changed, kept) == ("user bob@example.com added", "user bob@example.com changed", "2")
    assert ["bob@example.com", "enabled", "no", "ops"] in map(str.split, table)


def test_a_kubeconfig_has_our_authority_only_for_a_host_that_it_vouches_for(project, tokens):
    certificates.issue(TlsFiles(project.folder / ".controlplane"), ["localhost"])
    script = """
        from commands import command

        for host in ("localhost:6443", "acme.example"):
            print("---")
            command(f"token create admin --kubeconfig --server https://{host}/platform")
    """
    ours, theirs = (each["clusters"][0]["cluster"] for each in yaml.safe_load_all(project.python(script)))

    assert ours.keys() == {"server", "certificate-authority-data"}
    assert theirs == {"server": "https://acme.example/platform"}


@pytest.mark.slow
def test_a_bare_user_model_in_another_database_than_the_store(tmp_path):
    project = Project(tmp_path, settings=APART)
    project.add("members/models.py", BARE_MODEL)
    project.add("commands.py", COMMANDS)
    script = """
        from commands import command
        from members.models import Account

        print(Account.objects.create(handle="ann", born="2000-01-01").pk)
        for line in ("token create ann --expires 1h", "user add bob", "user disable ann", "user set-groups ann dev"):
            command(line)
        command("user list"), command("token list ann")
    """
    uid, token, add, disable, group, _, listed, _, token_row = project.migrate().python(script).splitlines()

    assert "born: This field cannot be null." in add
    assert "members.Account has no field is_active" in disable
    assert "members.Account has no groups" in group
    assert (listed.split()[:2], token_row.split()[1:3]) == (["ann", "enabled"], ["ann", "valid"])
    with closing(sqlite3.connect(tmp_path / "db.sqlite3")) as database:
        assert database.execute("SELECT count(*) FROM controlplane_token").fetchall() == [(1,)]
    with project.under_uvicorn() as served:
        user = served.api.post(WHO_AM_I, {}, bearer(token)).body["status"]["userInfo"]
    assert (user["username"], user["uid"], user["groups"]) == ("ann", uid, ["system:authenticated"])
