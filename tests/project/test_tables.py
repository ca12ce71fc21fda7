"""Our tables in a host project: beside its own of our earlier names, on an alias of their own, and in backups."""

import gzip
import json
import shutil

import pytest

from tests.formats import sample
from tests.formats.test_formats import RELEASES
from tests.support.project import Project

# The project has every table of release 0.1.0, one of its indexes and its constraint, and keys of another type.
THEIR_MODELS = """
import uuid

from django.contrib.auth.models import AbstractBaseUser, BaseUserManager, PermissionsMixin
from django.db import models


class Member(AbstractBaseUser, PermissionsMixin):
    key = models.UUIDField(primary_key=True, default=uuid.uuid4)
    email = models.EmailField(unique=True)

    USERNAME_FIELD = "email"
    objects = BaseUserManager()


def table(name, **options):
    meta = type("Meta", (), {"db_table": name, **options})
    return type(name.title(), (models.Model,), {"__module__": __name__, "Meta": meta, "note": models.TextField()})


THEIRS = [
    table("log", indexes=[models.Index(fields=["note"], name="log_by_resource")]),
    table("counter", constraints=[models.UniqueConstraint(fields=["note"], name="one_row_per_key")]),
    *map(table, ("objects", "terms", "keys_folder")),
]
"""
ROUTER = """
class Router:
    def db_for_write(self, model, **hints):
        return "platform" if model._meta.app_label in ("resources", "controlplane") else "default"

    db_for_read = db_for_write

    def allow_migrate(self, db, app_label, **hints):
        return (db == "platform") == (app_label in ("resources", "controlplane"))
"""
SCRIPT = """
import json
from io import StringIO

from django.core.management import call_command
from django.db import connections
from django.utils import timezone

from controlplane import project
from controlplane.models import Token
from members.models import THEIRS, Member
from resources.machinery.names import SECRETS, ObjectKey


def theirs():
    with connections["default"].cursor() as cursor:
        cursor.execute("SELECT app, name, applied FROM django_migrations ORDER BY id")
        records = cursor.fetchall()
    return [list(model.objects.using("default").values_list()) for model in (*THEIRS, Member, Token)], records


call_command("makemigrations", "members", verbosity=0)
call_command("makemigrations", check=True, verbosity=0)
for alias in connections:
    call_command("migrate", database=alias, verbosity=0)
for model in THEIRS:
    model.objects.create(note="theirs")
ann = Member.objects.create(email="ann@example.com")
Token.objects.using("default").create(id="kept", digest="kept", user_id=ann.pk, created=timezone.now())
before = theirs()

plane = project.plane()
loaded = StringIO()
call_command("load", "released.gz", stdout=loaded)
plane.start()
secret = plane.system_client("test").get(SECRETS, ObjectKey("sample", "password"))
saved = StringIO()
call_command("backup", "new.gz", stdout=saved)
assert theirs() == before
assert not hasattr(ann, "tokens")
ann.delete()
assert not Token.objects.using("default").exists()

with connections["default"].cursor() as cursor:
    tables = connections["default"].introspection.table_names()
    strays = "controlplane_log" in tables and cursor.execute("SELECT 1 FROM controlplane_log").fetchall()
print(json.dumps([secret["data"], bool(strays), loaded.getvalue(), saved.getvalue()]))
"""


@pytest.mark.slow
@pytest.mark.parametrize("vendor", ["sqlite", "postgresql"])
@pytest.mark.parametrize("place", ["default", "alias", "router"])
def test_a_released_backup_loads_and_is_saved_again_and_the_project_keeps_its_tables(tmp_path, vendor, place, request):
    def database(name):
        if vendor == "sqlite":
            return repr({"ENGINE": "django.db.backends.sqlite3", "NAME": str(tmp_path / name)})
        return f"dj_database_url.parse({request.getfixturevalue('postgres').new_database()!r})"

    lines = ["import dj_database_url", f"DATABASES = {{'default': {database('default')}}}"]
    lines += ["DEFAULT_AUTO_FIELD = 'django.db.models.AutoField'", "CONTROLPLANE = {'DATA_DIR': BASE_DIR / 'data'}"]
    if place != "default":
        lines += [f"DATABASES['platform'] = {database('platform')}", "CONTROLPLANE['DATABASE'] = 'platform'"]
    if place == "router":
        lines += [ROUTER, "DATABASE_ROUTERS = [Router()]"]
    project = Project(tmp_path, settings="\n".join(lines))
    (tmp_path / "members/models.py").write_text(THEIR_MODELS)
    project.add("script.py", SCRIPT)
    sample.folder_with_key(tmp_path)
    shutil.copy(RELEASES[0] / "backup.gz", tmp_path / "released.gz")

    data, is_in_default, loaded, saved = json.loads(project.python("import script"))

    assert data == {"value": sample.SECRET_VALUE}
    assert is_in_default == (place == "default")
    assert "covered the apps controlplane, resources." in loaded
    assert "left out the backup's tokens, and its apps auth, contenttypes." in loaded
    assert "covers the apps controlplane, resources." in saved
    assert "no users and no tokens" in saved
    entries = map(json.loads, gzip.decompress((tmp_path / "new.gz").read_bytes()).splitlines())
    tables = {entry["table"] for entry in entries if isinstance(entry, dict) and "table" in entry}
    history = ("history_charges", "history_usage", "partial_deletions")
    assert tables == {
        f"controlplane_{name}" for name in ("counter", "log", "objects", "terms", "restore", "restoreitem", *history)
    }


@pytest.mark.slow
def test_a_server_and_its_controllers_use_the_alias_alone(tmp_path):
    """The router keeps our tables out of the default database, so a query that went there would fail."""
    settings = f"""{ROUTER}
DATABASE_ROUTERS = [Router()]
DATABASES["platform"] = DATABASES["default"] | {{"NAME": BASE_DIR / "platform.sqlite3"}}
CONTROLPLANE = {{"DATABASE": "platform"}}
"""
    with Project(tmp_path, settings=settings).migrate().under_uvicorn() as served:
        namespace = f"/api/v1/namespaces/{served.api.create_namespace()}"
        served.api.must("DELETE", namespace)

        assert served.api.must("POST", "/settle?wait=30s")["state"] == "Settled"
        assert served.api.get(namespace).code == 404
        assert served.api.get("/metrics").code == 200
        assert "no such table" not in served.output
