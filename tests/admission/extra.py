"""How a test starts a server with further plugins, or with configuration for them."""

import json


def with_plugins(*names):
    paths = " ".join(f"tests.admission.plugins.{name}" for name in names)
    return {"DJANGO_SETTINGS_MODULE": "tests.admission.settings", "TEST_PLUGINS": paths}


def configured(folder, configuration):
    file = folder / "admission.yaml"
    file.write_text(json.dumps(configuration))
    return "--admission-control-config-file", str(file)


WITH_BLUNT = with_plugins() | {"TEST_PLUGINS": "tests.admission.blunt.Blunt"}
