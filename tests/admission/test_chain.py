import subprocess

import pytest

from tests.admission.extra import configured, with_plugins
from tests.controllers.objects import claim, named, names, path
from tests.support.server import MANAGE, environment

MAPS = path("default", "configmaps")


def test_validation_sees_what_mutation_made_whatever_their_order(start_server, tmp_path):
    flags = configured(tmp_path, {"DefaultTeam": {"team": "storage"}})
    api = start_server(*flags, env=with_plugins("RequireTeam", "Labeller")).api

    assert api.must("POST", MAPS, named("a"))["metadata"]["labels"] == {"team": "storage"}
    # The mutating plugin handles only creates, and neither handles secrets.
    assert api.patch(f"{MAPS}/a", {"metadata": {"labels": None}}).code == 403
    assert "labels" not in api.must("POST", path("default", "secrets"), named("a"))["metadata"]
    assert api.post(MAPS, named("b", labels={"team": ""})).code == 403
    assert names(api, MAPS) == ["a"]


def test_a_delete_and_each_item_of_a_collection_delete_are_admitted(start_server):
    api = start_server(env=with_plugins("Keep")).api
    api.must("POST", MAPS, named("kept", labels={"keep": ""}))

    assert api.delete(f"{MAPS}/kept").code == 403
    assert api.delete(MAPS).code == 403
    assert names(api, MAPS) == ["kept"]


def test_a_disabled_plugin_does_nothing_and_the_others_still_run(start_server):
    api = start_server("--disable-admission-plugins", "StorageObjectInUseProtection").api

    created = api.must("POST", path("default", "persistentvolumeclaims"), claim("data"))

    assert "finalizers" not in created["metadata"]
    assert api.post(path("missing", "configmaps"), named("a")).code == 404


def test_a_plugin_holds_readiness_back_but_not_liveness(start_server, tmp_path):
    cold = tmp_path / "cold"
    flags = configured(tmp_path, {"WarmingUp": {"coldWhile": str(cold)}})
    api = start_server(*flags, env=with_plugins("WarmingUp")).api

    cold.touch()
    refused = api.get("/readyz")
    assert refused.code == 500
    assert b"[-]admission-WarmingUp" in refused.raw
    assert api.get("/livez").code == 200

    cold.unlink()
    assert api.get("/readyz").code == 200


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plugins", "disabled", "configuration", "complaint"),
    [
        pytest.param([], "Nope", {}, 'unknown admission plugin "Nope"', id="disabling-an-unknown-name"),
        pytest.param([], "", {"Nope": {}}, 'unknown admission plugin "Nope"', id="configuring-an-unknown-name"),
        pytest.param(["Labeller"], "", {"DefaultTeam": {"tea": "x"}}, 'no setting "tea"', id="unknown-setting"),
        pytest.param(["Labeller"], "", {"DefaultTeam": {"team": 7}}, "for team, not 7", id="wrong-type"),
        pytest.param(["Labeller"], "", {"DefaultTeam": ["x"]}, "needs a mapping", id="not-a-mapping"),
        pytest.param(["ReadsGadgets"], "", {}, "ReadsGadgets reads gadgets.example.com", id="lacks-a-resource"),
        pytest.param(["Absent"], "", {}, "cannot load the admission plugin", id="no-such-class"),
        pytest.param(["Path"], "", {}, "neither a MutatingPlugin", id="not-a-plugin"),
        pytest.param(["Keep", "Keep"], "", {}, "two admission plugins are named Keep", id="named-twice"),
    ],
)
def test_a_faulty_chain_stops_start_up_with_one_line(tmp_path, plugins, disabled, configuration, complaint):
    flags = ("--data-dir", tmp_path / "data", "--port", "0", "--workers", "1", "--disable-admission-plugins", disabled)

    result = subprocess.run(
        [*MANAGE, "serve", *flags, *configured(tmp_path, configuration)],
        env=environment(with_plugins(*plugins)),
        capture_output=True,
        text=True,
        timeout=60,
    )

    assert result.returncode != 0
    [line] = result.stderr.splitlines()
    assert complaint in line
