"""Makes a user of a verified token's claims, by an issuer's rules and mappings. Each refusal is an Unauthorized."""

from collections.abc import Mapping
from typing import Any

from controlplane.auth import external
from controlplane.auth.identity import CREDENTIAL_ID
from controlplane.config.authentication import STRINGS, JwtAuthenticator, PrefixedSource, Source, UserRule, program
from resources.machinery.errors import Unauthorized
from resources.machinery.field import show
from resources.registry.access import User
from resources.schema.cel.engine import CelError, Result

Claims = Mapping[str, Any]


def user_of(claims: Claims, rules: JwtAuthenticator) -> User:
    for rule in rules.claim_validation_rules:
        if rule.expression:
            _require(rule, "claims", claims)
        elif claims.get(rule.claim) != rule.required_value:
            raise Unauthorized(f"the claim {show(rule.claim)} must be {show(rule.required_value)}")
    mappings = rules.claim_mappings
    name, groups = _username(claims, mappings.username), _groups(claims, mappings.groups)
    uid = _text(claims, mappings.uid) if mappings.uid.claim or mappings.uid.expression else ""
    extra = {each.key: values for each in mappings.extra if (values := _texts(claims, each.value_expression))}
    if isinstance(token_id := claims.get("jti"), str) and token_id:
        extra[CREDENTIAL_ID] = (f"JTI={token_id}",)
    user = User(name, groups, uid, extra)
    for user_rule in rules.user_validation_rules:
        _require(user_rule, "user", {"username": "", "uid": "", "groups": [], "extra": {}} | user.info)
    return external.admitted(user)


def _username(claims: Claims, source: PrefixedSource) -> str:
    if source.claim == "email" and claims.get("email_verified", True) is not True:
        raise Unauthorized("the email address is not verified")
    if not (name := _text(claims, source)):
        raise Unauthorized("the user name is empty")
    return (source.prefix or "") + name


def _groups(claims: Claims, source: PrefixedSource) -> tuple[str, ...]:
    if source.expression:
        return _texts(claims, source.expression)
    names = _as_texts(claims.get(source.claim), f"the claim {show(source.claim)}") if source.claim else ()
    return tuple((source.prefix or "") + name for name in names)


def _text(claims: Claims, source: Source) -> str:
    value = _evaluate(source.expression, str, "claims", claims) if source.expression else claims.get(source.claim)
    if not isinstance(value, str):
        raise Unauthorized(f"the claim {show(source.claim)} is missing or is not a string")
    return value


def _texts(claims: Claims, expression: str) -> tuple[str, ...]:
    return _as_texts(_evaluate(expression, STRINGS, "claims", claims), f"the result of {show(expression)}")


def _as_texts(value: Any, subject: str) -> tuple[str, ...]:
    values = value if isinstance(value, list) else [] if value is None else [value]
    if not all(isinstance(each, str) for each in values):
        raise Unauthorized(f"{subject} must be a string or a list of strings")
    return tuple(filter(None, values))


def _require(rule: UserRule, variable: str, value: Claims) -> None:
    if not _evaluate(rule.expression, bool, variable, value):
        raise Unauthorized(rule.message or f"the rule {show(rule.expression)} does not hold")


def _with_doubles(value: Any) -> Any:
    """Rules written for Kubernetes take every number for a double. One that would be rounded stays an integer."""
    if isinstance(value, dict):
        return {name: _with_doubles(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_with_doubles(item) for item in value]
    return float(value) if type(value) is int and abs(value) <= 2**53 else value


def _evaluate(expression: str, result: Result, variable: str, value: Claims) -> Any:
    try:
        return program(expression, result, variable).evaluate({variable: _with_doubles(value)})
    except (CelError, RecursionError) as error:
        raise Unauthorized(f"the expression {show(expression)} failed: {error}") from None
