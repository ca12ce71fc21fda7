"""The form of the server's own log. Only a record can begin a line, so no user's text can pass for one."""

import json
import logging
import math
import re
import textwrap
import time
from datetime import UTC, datetime
from typing import Any

from django.conf import settings

from controlplane.config import variables

_TEXT = "%(asctime)s %(levelname)s %(name)s: %(message)s"
# Below WARNING, these libraries would write lines for each job or query.
_LIBRARIES = ("amqp", "asyncio", "celery", "kombu", "psycopg")
_SELDOM_SECONDS = 30
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def _one_line(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


class Formatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return _one_line(super().formatMessage(record))

    def formatException(self, ei: Any) -> str:
        lines = super().formatException(ei).split("\n")
        return textwrap.indent("\n".join(map(_one_line, lines)), "  | ", lambda _: True)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "process": record.process,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry)


class Seldom(logging.Filter):
    """Passes each format string now and then, for loggers that would warn several times a second in an outage."""

    def __init__(self) -> None:
        super().__init__()
        self._passed_at: dict[object, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        now = time.monotonic()
        if is_due := now - self._passed_at.get(record.msg, -math.inf) > _SELDOM_SECONDS:
            self._passed_at[record.msg] = now
        return is_due


def configuration(form: str, level: str) -> dict[str, Any]:
    """A value for the setting LOGGING."""
    quiet = "ERROR" if level == "ERROR" else "WARNING"
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {
            "json": {"class": f"{__name__}.JsonFormatter"},
            "text": {"class": f"{__name__}.Formatter", "format": _TEXT},
        },
        "filters": {"seldom": {"()": f"{__name__}.Seldom"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": form}},
        "root": {"handlers": ["stderr"], "level": level},
        "loggers": {
            **{name: {"level": quiet} for name in _LIBRARIES},
            "psycopg.pool": {"filters": ["seldom"]},
            "django": {"handlers": [], "level": quiet},
            "django.request": {"level": "ERROR"},  # A 4xx is an ordinary answer here.
        },
    }


def replace_configuration(log: dict[str, Any]) -> None:
    """Undo what a project's LOGGING has done so far. This one takes its place when Django is next set up."""
    for logger in list(logging.root.manager.loggerDict.values()):
        if isinstance(logger, logging.Logger):
            logger.handlers, logger.propagate = [], True
            logger.setLevel(logging.NOTSET)
    settings.LOGGING_CONFIG, settings.LOGGING = "logging.config.dictConfig", log


def apply_level_to_project() -> None:
    """`--log-level` sets the level of a project's root logger, which keeps its handlers or else gets one."""
    if variables.Variable.LOG_LEVEL.text:
        handler = logging.StreamHandler()
        handler.setFormatter(JsonFormatter() if variables.log_format() == "json" else Formatter(_TEXT))
        logging.basicConfig(handlers=[handler])
        logging.root.setLevel(variables.log_level())
        for library in map(logging.getLogger, _LIBRARIES):
            library.setLevel(library.level or max(logging.root.level, logging.WARNING))
