"""An extension that appends each of the server's own SQL statements, with its parameters, to a file."""

import os
import pickle

from controlplane import project
from resources.storage.backends import postgresql, sqlite

PLUGINS = []


def record(sql, parameters):
    with open(os.environ["STATEMENTS"], "ab", buffering=0) as statements:
        statements.write(pickle.dumps((sql, tuple(parameters))))


def recording(original, many=False):
    def call(subject, sql, parameters=()):
        record(sql, parameters[0] if many else parameters)
        return original(subject, sql, parameters)

    return call


def recording_command(original):
    def call(sql, parameters):
        record(sql, parameters)
        return original(sql, parameters)

    return call


sqlite._Connection.fetch = recording(sqlite._Connection.fetch)
postgresql._command = recording_command(postgresql._command)
if (store := project.plane().store).backend.is_local:
    store.fetch = store.backend._reader.fetch
sqlite._Writer.execute_many = recording(sqlite._Writer.execute_many, many=True)
