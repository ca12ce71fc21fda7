from tests.kinds.samples import SIGNING_REQUEST

REQUESTS = "/apis/certificates.k8s.io/v1/certificatesigningrequests"


def test_a_signing_request_names_its_requester_whatever_it_claims(api):
    claimed = {"username": "mallory", "uid": "1", "groups": ["root"], "extra": {"scope": ["all"]}}
    spec = SIGNING_REQUEST | claimed
    caller = api.must("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})["status"]["userInfo"]

    created = api.must("POST", f"{REQUESTS}?dryRun=All", {"metadata": {"name": "mine"}, "spec": spec})

    assert {name: value for name, value in created["spec"].items() if name in claimed} == caller
