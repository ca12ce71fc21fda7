"""Kubernetes' AuthenticationConfiguration: its fields, and the rules between them. Each fault names its field."""

import re
import ssl
from collections.abc import Iterator, Mapping, Sequence
from types import NoneType
from typing import Any, Literal
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from controlplane.config.reserved import is_reserved
from resources.machinery.field import show
from resources.schema.cel.engine import CelError, Program, Result, compile_expression

MOST_ISSUERS = 64
STRINGS = (str, list, NoneType)  # what an expression for groups or an extra value may give

_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_EXTRA_KEY = re.compile(rf"({_LABEL}(?:\.{_LABEL})*)/[a-z0-9/\-._~%!$&'()*+,;=:]+")
_EMAIL, _EMAIL_VERIFIED = (re.compile(rf"\bclaims\s*\.\s*\??{name}\b") for name in ("email", "email_verified"))

Faults = Iterator[str]


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", frozen=True, strict=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            raise ValueError("must be a mapping of fields")
        return {key: value for key, value in given.items() if value is not None}


class IssuerAddress(_Model):
    url: str
    discovery_url: str = Field("", alias="discoveryURL")
    certificate_authority: str = ""
    audiences: Sequence[str]
    audience_match_policy: Literal["", "MatchAny"] = ""


class UserRule(_Model):
    expression: str = ""
    message: str = ""


class ClaimRule(UserRule):
    claim: str = ""
    required_value: str = ""


class Source(_Model):
    claim: str = ""
    expression: str = ""


class PrefixedSource(Source):
    prefix: str | None = None


class Extra(_Model):
    key: str
    value_expression: str


class ClaimMappings(_Model):
    username: PrefixedSource
    groups: PrefixedSource = PrefixedSource()
    uid: Source = Source()
    extra: Sequence[Extra] = ()


class JwtAuthenticator(_Model):
    issuer: IssuerAddress
    claim_validation_rules: Sequence[ClaimRule] = ()
    claim_mappings: ClaimMappings
    user_validation_rules: Sequence[UserRule] = ()


class Condition(_Model):
    path: str


class Anonymous(_Model):
    enabled: bool = False
    conditions: Sequence[Condition] = ()


class AuthenticationConfiguration(_Model):
    api_version: Literal["apiserver.config.k8s.io/v1", "apiserver.config.k8s.io/v1beta1"]
    kind: Literal["AuthenticationConfiguration"]
    jwt: Sequence[JwtAuthenticator] = Field((), max_length=MOST_ISSUERS)
    anonymous: Anonymous = Anonymous(enabled=True)


def parse(given: Any) -> AuthenticationConfiguration:
    """Raises ValueError, with every fault on one line."""
    try:
        parsed = AuthenticationConfiguration.model_validate(given)
    except ValidationError as error:
        raise ValueError("; ".join(map(_described, error.errors()))) from None
    if faults := "; ".join(_faults(parsed)):
        raise ValueError(faults)
    return parsed


def program(expression: str, result: Result, variable: str = "claims") -> Program:
    return compile_expression(expression, (variable,), result)


def tls_context(authority: str) -> ssl.SSLContext:
    """It trusts only the given authorities, or else the system's."""
    return ssl.create_default_context(cadata=authority or None)


def _described(error: Mapping[str, Any]) -> str:
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"]).removeprefix(".")
    wording = {"missing": "is required", "extra_forbidden": "is not a known field"}
    wording |= dict.fromkeys(("sequence_str", "is_instance_of"), "must be a list")
    reason = wording.get(error["type"]) or error["msg"].removeprefix("Value error, ").replace("Input should", "must")
    return f"{path}: {reason}" if path else reason


def _faults(parsed: AuthenticationConfiguration) -> Faults:
    yield from _repeats("jwt[{}].issuer.url", [each.issuer.url for each in parsed.jwt])
    yield from _repeats("jwt[{}].issuer.discoveryURL", [each.issuer.discovery_url for each in parsed.jwt])
    for index, each in enumerate(parsed.jwt):
        yield from (f"jwt[{index}].issuer.{fault}" for fault in _issuer_faults(each.issuer))
        yield from (f"jwt[{index}].claimMappings.{fault}" for fault in _mapping_faults(each))
        yield from (f"jwt[{index}].{fault}" for fault in _rule_faults(each))
    if parsed.anonymous.conditions and not parsed.anonymous.enabled:
        yield "anonymous.conditions: need anonymous.enabled to be true"


def _repeats(path: str, values: Sequence[str]) -> Faults:
    seen = set()
    for index, value in enumerate(values):
        if value and value in seen:
            yield f"{path.format(index)}: {show(value)} is given more than once"
        seen.add(value)


def _issuer_faults(issuer: IssuerAddress) -> Faults:
    yield from _url_faults("url", issuer.url)
    if issuer.discovery_url:
        yield from _url_faults("discoveryURL", issuer.discovery_url)
        if issuer.discovery_url.rstrip("/") == issuer.url.rstrip("/"):
            yield "discoveryURL: must differ from url"
    if not issuer.audiences:
        yield "audiences: must hold at least one audience"
    yield from (f"audiences[{index}]: must not be empty" for index, each in enumerate(issuer.audiences) if not each)
    yield from _repeats("audiences[{}]", issuer.audiences)
    if len(issuer.audiences) > 1 and not issuer.audience_match_policy:
        yield "audienceMatchPolicy: must be MatchAny when there are several audiences"
    if issuer.certificate_authority:
        try:
            tls_context(issuer.certificate_authority)
        except (ssl.SSLError, TypeError, ValueError):
            yield "certificateAuthority: must be the text of one or more PEM certificates"


def _url_faults(path: str, url: str) -> Faults:
    try:
        parts = urlsplit(url)
        fits = parts.scheme == "https" and parts.hostname and parts.port != 0 and "@" not in parts.netloc
    except ValueError:
        fits = False
    if not fits or re.search(r"[?#\s]", url) or not url.isprintable():  # The URL is not shown: it may hold a password.
        yield f"{path}: must be an https URL with no user, query, fragment or space"


def _mapping_faults(authenticator: JwtAuthenticator) -> Faults:
    mappings = authenticator.claim_mappings
    if not (mappings.username.claim or mappings.username.expression):
        yield "username: needs a claim or an expression"
    yield from _source_faults("username", mappings.username, str)
    yield from _source_faults("groups", mappings.groups, STRINGS)
    yield from _source_faults("uid", mappings.uid, str)
    yield from _repeats("extra[{}].key", [extra.key for extra in mappings.extra])
    for index, extra in enumerate(mappings.extra):
        if not (key := _EXTRA_KEY.fullmatch(extra.key)):
            yield f"extra[{index}].key: must be a domain and a path in lower case, such as example.com/team"
        elif f".{key[1]}".endswith((".k8s.io", ".kubernetes.io")):
            yield f"extra[{index}].key: the domains k8s.io and kubernetes.io are reserved"
        yield from _expression_faults(f"extra[{index}].valueExpression", extra.value_expression, STRINGS)
    expressions = [mappings.username.expression, *(extra.value_expression for extra in mappings.extra)]
    expressions += [rule.expression for rule in authenticator.claim_validation_rules]
    if _EMAIL.search(expressions[0]) and not any(map(_EMAIL_VERIFIED.search, expressions)):
        yield "username.expression: reads claims.email, so it, a claim rule or an extra must read claims.email_verified"


def _source_faults(path: str, source: Source, result: Result) -> Faults:
    if source.claim and source.expression:
        yield f"{path}: takes a claim or an expression, not both"
    elif source.expression:
        yield from _expression_faults(f"{path}.expression", source.expression, result)
    if isinstance(source, PrefixedSource):
        if source.claim and source.prefix is None:
            yield f'{path}.prefix: is required with a claim; write "" for none'
        elif source.expression and source.prefix is not None:
            yield f"{path}.prefix: goes with a claim, not with an expression"
        elif is_reserved(f"{source.prefix}x"):
            yield f"{path}.prefix: must not start with system:"


def _rule_faults(authenticator: JwtAuthenticator) -> Faults:
    rules, user_rules = authenticator.claim_validation_rules, authenticator.user_validation_rules
    yield from _repeats("claimValidationRules[{}].claim", [rule.claim for rule in rules])
    yield from _repeats("claimValidationRules[{}].expression", [rule.expression for rule in rules])
    for index, rule in enumerate(rules):
        path = f"claimValidationRules[{index}]"
        if bool(rule.claim) == bool(rule.expression):
            yield f"{path}: needs either a claim or an expression"
        elif rule.claim and rule.message:
            yield f"{path}.message: goes with an expression, not with a claim"
        elif rule.expression and rule.required_value:
            yield f"{path}.requiredValue: goes with a claim, not with an expression"
        elif rule.expression:
            yield from _expression_faults(f"{path}.expression", rule.expression, bool)
    yield from _repeats("userValidationRules[{}].expression", [rule.expression for rule in user_rules])
    for index, user_rule in enumerate(user_rules):
        yield from _expression_faults(f"userValidationRules[{index}].expression", user_rule.expression, bool, "user")


def _expression_faults(path: str, expression: str, result: Result, variable: str = "claims") -> Faults:
    if not expression:
        yield f"{path}: is required"
        return
    try:
        program(expression, result, variable)
    except CelError as error:
        yield f"{path}: {error}"
