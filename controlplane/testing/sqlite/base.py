"""Django's SQLite engine, without the guards by which test runners keep a test from undeclared databases."""

from django.db.backends.sqlite3 import base


class DatabaseWrapper(base.DatabaseWrapper):
    def ensure_connection(self) -> None:
        """Django's test cases and pytest-django replace this method of the base class with one that raises."""
        if self.connection is None:
            with self.wrap_database_errors:
                self.connect()
