"""Names for messages. Our own settings are chosen by flags and variables, and those of a host project in its code."""

from controlplane.config.options import Config


def command(config: Config, words: str) -> str:
    return f"`{'controlplane' if config.standalone else 'manage.py'} {words}`"


def keys_option(config: Config) -> str:
    return "--keys-dir" if config.standalone else 'CONTROLPLANE["KEYS_DIR"]'


def database_option(config: Config) -> str:
    return "DATABASE_URL" if config.standalone and config.database == "default" else f'DATABASES["{config.database}"]'
