"""Django system checks for the mistakes in adding the app to a project. None opens the database or the data folder.

An error stops every command, so a set-up that could be meant, such as one without the URLs, gets only a warning.
This module is imported before the models and before `resources` is known to be ours, so checks import what they need.
"""

import ast
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.core.checks import CheckMessage
from django.core.exceptions import ImproperlyConfigured
from django.core.management import find_commands
from django.db import connections, router
from django.shortcuts import resolve_url
from django.urls import NoReverseMatch, Resolver404, URLResolver, get_resolver, get_script_prefix
from django.urls.resolvers import LocalePrefixPattern
from django.utils.module_loading import import_string
from django.utils.regex_helper import normalize

from controlplane.config import packages

if TYPE_CHECKING:
    from controlplane.config.options import Config

Messages = Iterator[CheckMessage]

_APPS = ("django.contrib.contenttypes", "django.contrib.auth", "resources")
_MIDDLEWARE = (
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
)
_URLCONF = "controlplane.urls"
_INCLUDE = f'path("platform/", include("{_URLCONF}"))'
# One path of each sort that kubectl or a browser needs. A project may well have a `healthz` or `metrics` of its own.
_NEEDED_PATHS = ("api", "apis", "api/v1/namespaces", "apis/events.k8s.io/v1/events", "openapi/v3", "ui/")


def register_all() -> None:
    checks.register(set_up, "controlplane")
    checks.register(deployment, "controlplane", deploy=True)


def installation() -> Messages:
    if clash := packages.clash():
        yield _message("E001", clash, 'Keep "resources" in INSTALLED_APPS: it is one of our two apps.')
    for name in _APPS:
        # The apps are not loaded yet, and an entry may be the path of an AppConfig.
        classes = _importable(each for each in settings.INSTALLED_APPS if each.rpartition(".")[2][:1].isupper())
        if name not in settings.INSTALLED_APPS and name not in (getattr(each, "name", "") for each in classes):
            yield _message("E002", f"controlplane needs the app {name}", f'Add "{name}" to INSTALLED_APPS.')


def set_up(**_: Any) -> list[CheckMessage]:
    from controlplane.config import options

    found = [*_settings(), *_kinds_modules(), *_commands()]
    if config := _config():
        found += _database(config)
    if not options.is_standalone():
        found += [*_urls(), *_asgi(), *_middleware(), *_login()]
    return found


def deployment(**_: Any) -> list[CheckMessage]:
    config = _config()
    return list(_deployment(config)) if config and not config.standalone and config.database in connections else []


def _message(code: str, text: str, hint: str) -> CheckMessage:
    level = checks.Error if code.startswith("E") else checks.Warning
    return level(text, hint=hint, id=f"controlplane.{code}")


def _config() -> "Config | None":
    """None if the settings are at fault, which `_settings` reports."""
    from controlplane.config.options import Config

    with suppress(ImproperlyConfigured):
        return Config.from_settings()
    return None


def _settings() -> Messages:
    from controlplane.config import options, validation

    try:
        faults = list(validation.faults(options.given_settings()))
    except ImproperlyConfigured as error:
        faults = [str(error)]
    for fault in faults:
        yield _message("E003", fault, "Correct it, or leave it out to get the default.")


def _database(config: "Config") -> Messages:
    alias = config.database
    if alias not in connections:
        text = f"CONTROLPLANE names the database {alias!r}, which DATABASES lacks"
        yield _message("E004", text, f"Add it to DATABASES, or name one of {', '.join(connections)}.")
        return
    if (vendor := connections[alias].vendor) not in ("sqlite", "postgresql"):
        text = f"the database {alias!r} is {vendor}, and controlplane needs SQLite or PostgreSQL"
        yield _message("E005", text, "Add such a database to DATABASES, and name it in CONTROLPLANE['DATABASE'].")
    token = apps.get_model("controlplane", "Token")
    ours = (model for label in ("resources", "controlplane") for model in apps.get_app_config(label).get_models())
    if kept := [each._meta.label for each in ours if each is not token and not router.allow_migrate_model(alias, each)]:
        text = f"a database router keeps {', '.join(kept)} out of the database {alias!r}"
        yield _message("E006", text, "Have its allow_migrate permit the apps resources and controlplane there.")
    users = router.db_for_write(apps.get_model(settings.AUTH_USER_MODEL))
    if not router.allow_migrate_model(users, token):
        text = f"a database router keeps controlplane.Token out of the database {users!r}, which has the users"
        yield _message("E007", text, "Route controlplane.Token as the user model, to which it has a foreign key.")


def _deployment(config: "Config") -> Messages:
    connection = connections[config.database]
    mode = connection.settings_dict["OPTIONS"].get("transaction_mode") or ""
    if connection.vendor == "sqlite" and mode.upper() not in ("IMMEDIATE", "EXCLUSIVE"):
        yield _message(
            "W007",
            f"the project's transactions on the SQLite database {config.database!r} can fail with"
            " 'database is locked' when a controller writes at the same time",
            'Add "transaction_mode": "IMMEDIATE" to its OPTIONS.',
        )
    if connection.vendor == "postgresql" and config.keys_dir == config.data_dir:
        yield _message(
            "W008",
            f"the keys are in the data folder {config.data_dir}, of which each machine has its own",
            "Set CONTROLPLANE['KEYS_DIR'] to a folder that every machine shares and that outlives a deployment."
            " Secrets cannot be read without it.",
        )


def _urls() -> Messages:
    from controlplane.api import scopes

    if not getattr(settings, "ROOT_URLCONF", None) or not (found := list(_inclusions(get_resolver()))):
        yield _message("W001", f"the project's URLs do not include {_URLCONF}", f"Add {_INCLUDE} to urlpatterns.")
        return
    if len(found) > 1:
        yield _message("E008", f"{_URLCONF} is included {len(found)} times", "Include it once.")
        return
    patterns = [each.pattern for each in found[0][1:]]
    shown = "".join(map(str, patterns))
    if any(each.regex.groups or isinstance(each, LocalePrefixPattern) for each in patterns):
        text = f"{_URLCONF} is included at {shown!r}, which has a variable part"
        yield _message("E009", text, f"Use a fixed prefix, outside i18n_patterns, as in {_INCLUDE}.")
        return
    prefix = "".join(normalize(each.regex.pattern)[0][0] for each in patterns) % {}
    if prefix and not prefix.endswith("/"):
        text = f"{_URLCONF} is included at {shown!r}, which does not end with a slash"
        yield _message("E010", text, f"End the prefix with one, as in {_INCLUDE}.")
        return
    try:
        scopes.prefix()
    except ImproperlyConfigured:
        yield _message("E011", f"{_URLCONF} is included inside a URL namespace", "Include it outside any namespace.")
    yield from _hidden_paths(prefix)


def _inclusions(resolver: URLResolver) -> Iterator[tuple[URLResolver, ...]]:
    """Each chain of resolvers that leads from this one to ours."""
    if getattr(resolver.urlconf_module, "__name__", "") == _URLCONF:
        yield (resolver,)
        return
    for each in resolver.url_patterns:
        if isinstance(each, URLResolver):
            yield from ((resolver, *chain) for chain in _inclusions(each))


def _hidden_paths(prefix: str) -> Messages:
    for path in _NEEDED_PATHS:
        with suppress(Resolver404):
            taken = get_resolver().resolve(f"/{prefix}{path}")
            if taken.func is not get_resolver(_URLCONF).resolve(f"/{path}").func:
                text = f"the project's pattern {taken.route!r} takes /{prefix}{path} from controlplane"
                yield _message("W002", text, f"Include {_URLCONF} before that pattern, or at another prefix.")
                return


def _asgi() -> Messages:
    """Reads the module's source, since importing it would build the application."""
    from controlplane.config import options

    name = options.asgi_application().rpartition(".")[0]
    try:
        spec = find_spec(name)
        tree = ast.parse(Path(spec.origin).read_bytes() if spec and spec.origin else "")
    except (ImportError, OSError, SyntaxError, ValueError):
        return
    renamed = {each.asname: each.name for each in ast.walk(tree) if isinstance(each, ast.alias)}
    called = {ast.unparse(each.func).rpartition(".")[2] for each in ast.walk(tree) if isinstance(each, ast.Call)}
    called = {renamed.get(each, each) for each in called}
    if "get_asgi_application" in called and "mount" not in called:
        yield _message(
            "W003",
            f"{name} does not use controlplane.asgi.mount, so it serves no watches and runs no controllers",
            "Import mount from controlplane.asgi, and write: application = mount(get_asgi_application())",
        )


def _middleware() -> Messages:
    installed = list(_importable(settings.MIDDLEWARE))
    for path in _MIDDLEWARE:
        if not any(isinstance(each, type) and issubclass(each, import_string(path)) for each in installed):
            text = f"the web admin cannot use the project's login without {path.rpartition('.')[2]}"
            yield _message("W004", text, f'Add "{path}" to MIDDLEWARE.')


def _login() -> Messages:
    with suppress(NoReverseMatch, Resolver404):
        address = urlsplit(resolve_url(settings.LOGIN_URL))
        if address.netloc or get_resolver().resolve(address.path.removeprefix(get_script_prefix().removesuffix("/"))):
            return
    text = f"the web admin sends people to LOGIN_URL, and the project has no page at {str(settings.LOGIN_URL)!r}"
    yield _message("W009", text, 'Name your login page in LOGIN_URL. That of Django\'s admin is "admin:login".')


def _importable(paths: Iterable[str]) -> Iterator[object]:
    for path in paths:
        with suppress(ImportError):  # Django reports it when it needs that path.
            yield import_string(path)


def _kinds_modules() -> Messages:
    from controlplane.extensions import loading

    for name in loading.modules_of_apps():
        try:
            extension = loading.read_app_module(name)
        except ImproperlyConfigured as error:
            yield _message("E012", str(error), "The `kinds` module of each installed app is loaded as an extension.")
            continue
        if not (extension.classes or extension.kinds or extension.plugins or extension.controllers):
            hint = "Give it a subclass of Resource, or list what it adds in KINDS, PLUGINS or CONTROLLERS."
            yield _message("W005", f"{name} declares no kind, admission plugin or controller", hint)


def _commands() -> Messages:
    commands = {each.name: set(find_commands(f"{each.path}/management")) for each in apps.get_app_configs()}
    order = list(commands)
    for other in order:
        for command in sorted(commands[other] & commands["controlplane"]) if other != "controlplane" else ():
            first, second = sorted((other, "controlplane"), key=order.index)
            hint = f"Rename the command of {other}. Of two with one name, the app earlier in INSTALLED_APPS wins."
            yield _message("W006", f"the command {command} of {first} hides that of {second}", hint)
