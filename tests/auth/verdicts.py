"""Tokens and configurations, with the verdicts that kube-apiserver 1.34.3 gives them."""

import hmac
import json
import time

from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from jwt.utils import base64url_encode

from tests.support.issuer import ABSENT, AUDIENCE, configuration, new_key

AUTHENTICATED = "system:authenticated"


def entries(issuer):
    return [
        issuer.entry("plain"),
        issuer.entry(
            "email",
            issuer={"audiences": ["other", AUDIENCE], "audienceMatchPolicy": "MatchAny"},
            claimValidationRules=[{"claim": "hd", "requiredValue": "example.com"}],
            claimMappings={
                "username": {"claim": "email", "prefix": "sso:"},
                "groups": {"claim": "roles", "prefix": "sso:"},
                "uid": {"claim": "sub"},
            },
        ),
        issuer.entry(
            "cel",
            claimValidationRules=[
                {"expression": "claims.exp - claims.?nbf.orValue(claims.exp) <= 3600", "message": "too long"}
            ],
            claimMappings={
                "username": {"expression": "claims.sub + ':external'"},
                "groups": {"expression": "claims.?roles.orValue([])"},
                "uid": {"expression": "claims.sub"},
                "extra": [{"key": "example.com/team", "valueExpression": "claims.?team.orValue('')"}],
            },
            userValidationRules=[{"expression": "user.groups.all(g, g != 'banned')", "message": "banned"}],
        ),
        issuer.entry("sum", claimValidationRules=[{"expression": "claims.n + 1.0 == 8.0"}]),
        issuer.entry("moved", issuer={"url": "https://issuer.invalid", "discoveryURL": f"{issuer.url}/elsewhere"}),
        issuer.entry("liar", issuer={"discoveryURL": f"{issuer.url}/plain/.well-known/openid-configuration"}),
    ]


def _forged(issuer, algorithm, signature):
    parts = ({"alg": algorithm, "kid": "rsa"}, issuer.claims("plain"))
    signed = b".".join(base64url_encode(json.dumps(part).encode()) for part in parts)
    return (signed + b"." + base64url_encode(signature(signed))).decode()


def _keyed_with_the_public_key(issuer):
    public = issuer.keys["rsa"].public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    return _forged(issuer, "HS256", lambda signed: hmac.digest(public, signed, "sha256"))


def _altered(issuer):
    header, _, signature = issuer.token("plain").split(".")
    return ".".join((header, issuer.token("plain", sub="bob").split(".")[1], signature))


def _user(name, *groups, **fields):
    return {"username": name, "groups": [*groups, AUTHENTICATED], **fields}


def _in(seconds):
    return int(time.time()) + seconds


def _email(issuer, **changes):
    return issuer.token("email", **{"email": "a@example.com", "hd": "example.com"} | changes)


ANN, BY_EMAIL = _user("ann"), _user("sso:a@example.com", uid="ann")
BY_CEL = _user("ann:external", uid="ann")
# How to make the token, and the user whom it proves or None.
TOKENS = {
    "good": (lambda i: i.token("plain"), ANN),
    "elliptic": (lambda i: i.token("plain", kid="ec"), ANN),
    "pss": (lambda i: i.token("plain", algorithm="PS384"), ANN),
    "no-kid": (lambda i: i.token("plain", kid="", key=i.keys["ec"]), ANN),
    "expired": (lambda i: i.token("plain", exp=_in(-2)), None),
    "no-exp": (lambda i: i.token("plain", exp=ABSENT), None),
    "fractional-exp": (lambda i: i.token("plain", exp=_in(600) + 0.5), ANN),
    "not-yet-valid": (lambda i: i.token("plain", nbf=_in(400)), None),
    "valid-within-skew": (lambda i: i.token("plain", nbf=_in(30)), ANN),
    "issued-in-the-future": (lambda i: i.token("plain", iat=_in(400)), ANN),
    "alg-none": (lambda i: _forged(i, "none", lambda _: b""), None),
    "hs256-with-the-public-key": (_keyed_with_the_public_key, None),
    "unknown-kid": (lambda i: i.token("plain", kid="other", key=new_key()), None),
    "foreign-key-under-a-known-kid": (lambda i: i.token("plain", kid="ec", key=new_key()), None),
    "altered": (_altered, None),
    "other-audience": (lambda i: i.token("plain", aud="other"), None),
    "audience-as-a-substring": (lambda i: i.token("plain", aud=f"{AUDIENCE}s"), None),
    "no-audience": (lambda i: i.token("plain", aud=ABSENT), None),
    "one-of-several-audiences": (lambda i: i.token("plain", aud=["other", AUDIENCE]), ANN),
    "other-issuer": (lambda i: i.token("unlisted"), None),
    "issuer-with-a-slash": (lambda i: i.token("plain/"), None),
    "issuer-as-a-list": (lambda i: i.token("plain", iss=[]), None),
    "discovery-url": (lambda i: i.token("moved", iss="https://issuer.invalid"), ANN),
    "discovery-names-another-issuer": (lambda i: i.token("liar"), None),
    "no-name": (lambda i: i.token("plain", sub=ABSENT), None),
    "numeric-name": (lambda i: i.token("plain", sub=7), None),
    "groups": (lambda i: i.token("plain", groups=["b", "a"]), _user("ann", "b", "a")),
    "one-group": (lambda i: i.token("plain", groups="a,b"), _user("ann", "a,b")),
    "null-groups": (lambda i: i.token("plain", groups=None), ANN),
    "numeric-groups": (lambda i: i.token("plain", groups=[1]), None),
    "token-id": (
        lambda i: i.token("plain", jti="7"),
        _user("ann", extra={"authentication.kubernetes.io/credential-id": ["JTI=7"]}),
    ),
    "prefixes": (lambda i: _email(i, roles=["dev"]), _user("sso:a@example.com", "sso:dev", uid="ann")),
    "verified-email": (lambda i: _email(i, email_verified=True, aud="other"), BY_EMAIL),
    "unverified-email": (lambda i: _email(i, email_verified=False), None),
    "email-verified-as-text": (lambda i: _email(i, email_verified="true"), None),
    "wrong-required-claim": (lambda i: _email(i, hd="example.org"), None),
    "no-required-claim": (lambda i: _email(i, hd=ABSENT), None),
    "no-uid": (lambda i: _email(i, sub=ABSENT), None),
    "expressions": (
        lambda i: i.token("cel", roles=["a", "b"], team=["x", "", "y"], nbf=_in(0)),
        _user("ann:external", "a", "b", uid="ann", extra={"example.com/team": ["x", "y"]}),
    ),
    "empty-results": (lambda i: i.token("cel"), BY_CEL),
    "claim-rule-fails": (lambda i: i.token("cel", nbf=_in(-7200)), None),
    "user-rule-fails": (lambda i: i.token("cel", roles=["a", "banned"]), None),
    "expression-fails": (lambda i: i.token("cel", sub=ABSENT), None),
    "numbers-are-doubles": (lambda i: i.token("sum", n=7), ANN),
    "numeric-extra": (lambda i: i.token("cel", team=7), None),
}

ISSUER = {"url": "https://issuer.invalid", "audiences": ["a"]}
NAME = {"username": {"claim": "sub", "prefix": ""}}


def _file(issuer=(), mappings=(), **fields):
    return configuration({"issuer": ISSUER | dict(issuer), "claimMappings": NAME | dict(mappings), **fields})


def _extra(*keys):
    return _file(mappings={"extra": [{"key": key, "valueExpression": "'a'"} for key in keys]})


# Each file that is refused, and the field at fault.
BAD_FILES = [
    (_file() | {"kind": "Other"}, "kind"),
    (_file({"audience": "a"}), "jwt[0].issuer.audience"),
    (_file({"url": "http://issuer.invalid"}), "jwt[0].issuer.url"),
    (_file({"url": "https://issuer.invalid?a=b"}), "jwt[0].issuer.url"),
    (_file({"url": "https://ann:secret@issuer.invalid"}), "jwt[0].issuer.url"),
    (configuration(*_file()["jwt"] * 2), "jwt[1].issuer.url"),
    (_file({"discoveryURL": "https://issuer.invalid/"}), "jwt[0].issuer.discoveryURL"),
    (_file({"audiences": []}), "jwt[0].issuer.audiences"),
    (_file({"audiences": "a"}), "jwt[0].issuer.audiences"),
    (_file({"audiences": ["a", "b"]}), "jwt[0].issuer.audienceMatchPolicy"),
    (_file({"audienceMatchPolicy": "MatchAll"}), "jwt[0].issuer.audienceMatchPolicy"),
    (_file({"certificateAuthority": "ca.crt"}), "jwt[0].issuer.certificateAuthority"),
    (_file(mappings={"username": {}}), "jwt[0].claimMappings.username"),
    (_file(mappings={"username": {"claim": "sub"}}), "jwt[0].claimMappings.username.prefix"),
    (_file(mappings={"username": {"expression": "claims."}}), "jwt[0].claimMappings.username.expression"),
    (_file(mappings={"username": {"expression": "claims.email"}}), "jwt[0].claimMappings.username.expression"),
    (_file(mappings={"groups": {"claim": "g"}}), "jwt[0].claimMappings.groups.prefix"),
    (_file(mappings={"uid": {"claim": "a", "expression": "'a'"}}), "jwt[0].claimMappings.uid"),
    (_extra("team"), "jwt[0].claimMappings.extra[0].key"),
    (_extra("example.com/Team"), "jwt[0].claimMappings.extra[0].key"),
    (_extra("a.k8s.io/team"), "jwt[0].claimMappings.extra[0].key"),
    (_extra("example.com/a", "example.com/a"), "jwt[0].claimMappings.extra[1].key"),
    (_file(claimValidationRules=[{}]), "jwt[0].claimValidationRules[0]"),
    (_file(claimValidationRules=[{"claim": "a", "message": "m"}]), "jwt[0].claimValidationRules[0].message"),
    (_file(claimValidationRules=[{"expression": "'a'"}]), "jwt[0].claimValidationRules[0].expression"),
    (_file(userValidationRules=[{"expression": "claims.a == 1"}]), "jwt[0].userValidationRules[0].expression"),
    (configuration(anonymous={"enabled": False, "conditions": [{"path": "/livez"}]}), "anonymous.conditions"),
]
