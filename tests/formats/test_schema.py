"""However a database came to be up to date, it has the same tables, and none under a name of release 0.1.0."""

import gzip
import sqlite3
from contextlib import closing

import psycopg
import pytest

from tests.formats import sample
from tests.formats.test_formats import RELEASES

JOINING = ("auth_user_groups", "auth_user_user_permissions", "auth_group_permissions")
SQLITE = """
SELECT t.name, c.name, lower(c.type), c."notnull", c.dflt_value, c.pk FROM sqlite_master t, pragma_table_info(t.name) c
WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'
UNION SELECT tbl_name, name, sql, '', '', '' FROM sqlite_master WHERE type = 'index' AND sql NOTNULL
UNION SELECT 'django_migrations', app, name, '', '', '' FROM django_migrations
"""
POSTGRESQL = """
SELECT table_name, column_name, concat_ws(' ', data_type, character_maximum_length, is_nullable, column_default)
FROM information_schema.columns WHERE table_schema = 'public'
UNION SELECT tablename, indexname, indexdef FROM pg_indexes WHERE schemaname = 'public'
UNION SELECT 'django_migrations', app, name FROM django_migrations
"""


@pytest.mark.slow
@pytest.mark.parametrize("vendor", ["sqlite", "postgresql"])
def test_a_first_start_and_an_upgrade_make_the_tables_that_django_makes(vendor, tmp_path, request):
    def schema(name, *command, release=None):
        data_dir, env = sample.folder_with_key(tmp_path / name), {}
        if vendor == "sqlite":
            if release:
                (data_dir / "db.sqlite3").write_bytes(gzip.decompress((release / "sqlite.db.gz").read_bytes()))
        else:
            env["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
            if release:
                with psycopg.connect(env["DATABASE_URL"]) as database:
                    database.execute(gzip.decompress((release / "postgresql.sql.gz").read_bytes()))
        sample.must(data_dir, env, *command)
        database = psycopg.connect(env["DATABASE_URL"]) if env else sqlite3.connect(data_dir / "db.sqlite3")
        with closing(database):
            return set(database.execute(POSTGRESQL if env else SQLITE))

    by_django = schema("django", "migrate")

    assert schema("fresh", "encryption", "adopt") == by_django  # It migrates as a start does.
    for release in RELEASES:
        differences = schema(release.name, "encryption", "adopt", release=release) ^ by_django
        # On PostgreSQL, 0.1.0 gave narrower ids to the tables that join Django's users, groups and permissions.
        assert {each[:2] for each in differences} <= {(table, "id") for table in JOINING}
    assert {table.partition("_")[0] for table, *_ in by_django} == {"controlplane", "auth", "django"}
