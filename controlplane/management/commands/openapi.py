"""`controlplane openapi`: its flags, and what it prints."""

import inspect
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import django
import orjson
from django.apps import apps

from controlplane.config.options import Config
from controlplane.management.base import PlainCommand
from controlplane.openapi import builder
from controlplane.openapi.clients import for_clients
from controlplane.openapi.files import decoded, read_definitions
from resources.machinery import gates
from resources.machinery.meta import Object
from resources.schema.base import WrongShape

OPTION_FLAGS = {
    "v2": "print OpenAPI v2 instead of v3",
    "skip_lowering": "with --v2, keep what kubectl would misread, such as nullable and anyOf",
    "strip_value_validation": "leave out required, enum, format, bounds, patterns, and allOf and its kin",
    "strip_nullable": "leave out nullable",
    "allow_non_structural": "publish a schema that is not structural, instead of a bare object",
}


def _of_extensions(modules: list[str]) -> list[tuple[Object, dict[str, builder.Action]]]:
    """With the extensions that `serve` finds by itself: in the settings, entry points and a project's apps."""
    if not apps.ready:
        django.setup(set_prefix=False)
    from controlplane.extensions import loading
    from controlplane.extensions.typed.kind import TypedKind

    found = []
    for kind in loading.declared_kinds([*Config.from_settings().extensions, *modules]):
        actions = {
            name: builder.Action(inspect.getdoc(each.function) or "", each.arguments_schema, each.result_schema)
            for name, each in (kind.declaration.actions if isinstance(kind, TypedKind) else {}).items()
        }
        found.append((decoded(kind.definition), actions))
    return found


class Command(PlainCommand):
    help = "Print one OpenAPI document for the served versions of the kinds in some files or extensions."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="*", type=Path, metavar="FILE", help="definitions, as YAML or JSON")
        parser.add_argument("--extension", action="append", default=[], metavar="MODULE", help="add a module's kinds")
        parser.add_argument("--as-served", action="store_true", help="v3 as in /openapi/v3, not adapted for generators")
        for name, text in OPTION_FLAGS.items():
            parser.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=text)
        parser.add_argument("--feature-gates", default="", metavar="NAME=BOOL,...", help="as in ServerSideApply=false")

    def handle(self, *args: str, **flags: Any) -> None:
        try:
            gates_off = gates.FeatureGates.parse(flags["feature_gates"]).off
            kinds = [(definition, dict[str, builder.Action]()) for definition in read_definitions(flags["files"])]
            if flags["extension"] or not flags["files"]:
                kinds += _of_extensions(flags["extension"])
        except (ValueError, WrongShape) as error:
            raise SystemExit(f"error: {error}") from None
        if not kinds:
            raise SystemExit("error: there is no kind to publish: name a FILE, or an extension with --extension")
        if flags["skip_lowering"] and not flags["v2"]:
            raise SystemExit("error: --skip-lowering needs --v2, since only v2 is lowered")
        options = builder.Options(gates_off=gates_off, **{name: flags[name] for name in OPTION_FLAGS})
        parts = [
            builder.definition_part(definition, version["name"], options, actions)
            for definition, actions in kinds
            for version in definition["spec"]["versions"]
            if version["served"]
        ]
        if not parts:
            raise SystemExit("error: no version has `served: true`, so there is nothing to publish")
        document = builder.document(parts, options.dialect)
        if not (options.v2 or flags["as_served"]):
            document = for_clients(document)
        # JSON is UTF-8, whatever the locale.
        sys.stdout.buffer.write(orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
