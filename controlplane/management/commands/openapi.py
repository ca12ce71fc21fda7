"""`controlplane openapi`: its flags, and what it prints."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

import orjson

from controlplane.management.base import PlainCommand
from controlplane.openapi import builder
from controlplane.openapi.files import read_definitions
from resources.machinery import gates

OPTION_FLAGS = {
    "v2": "print OpenAPI v2 instead of v3",
    "skip_lowering": "with --v2, keep what kubectl would misread, such as nullable and anyOf",
    "strip_value_validation": "leave out required, enum, format, bounds, patterns, and allOf and its kin",
    "strip_nullable": "leave out nullable",
    "allow_non_structural": "publish a schema that is not structural, instead of a bare object",
}


class Command(PlainCommand):
    help = "Print one OpenAPI document for the served versions of the CustomResourceDefinitions in the files."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="YAML or JSON")
        for name, text in OPTION_FLAGS.items():
            parser.add_argument(f"--{name.replace('_', '-')}", action="store_true", help=text)
        parser.add_argument("--feature-gates", default="", metavar="NAME=BOOL,...", help="as in ServerSideApply=false")

    def handle(self, *args: str, **flags: Any) -> None:
        try:
            gates_off = gates.FeatureGates.parse(flags["feature_gates"]).off
            definitions = read_definitions(flags["files"])
        except ValueError as error:
            raise SystemExit(f"error: {error}") from None
        if flags["skip_lowering"] and not flags["v2"]:
            raise SystemExit("error: --skip-lowering needs --v2, since only v2 is lowered")
        options = builder.Options(gates_off=gates_off, **{name: flags[name] for name in OPTION_FLAGS})
        parts = [
            builder.definition_part(definition, version["name"], options)
            for definition in definitions
            for version in definition["spec"]["versions"]
            if version["served"]
        ]
        if not parts:
            raise SystemExit("error: no version has `served: true`, so there is nothing to publish")
        document = builder.document(parts, options.dialect)
        # JSON is UTF-8, whatever the locale.
        sys.stdout.buffer.write(orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
