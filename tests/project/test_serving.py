"""A project that serves the API beside its own pages."""

from tests.support.project import Project

MAPS = "/api/v1/namespaces/default/configmaps"


def test_under_uvicorn_a_watch_sees_a_write_and_ends_with_the_server(tmp_path):
    with Project(tmp_path).migrate().under_uvicorn() as served:
        with served.api, served.api.watch(f"{MAPS}?watch=1") as events:
            created = served.api.must("POST", MAPS, {"metadata": {"name": "a"}})
            assert next(events) == {"type": "ADDED", "object": created}
            served.process.terminate()
            assert list(events) == []
        served.process.wait(30)
        assert "Traceback" not in served.output
