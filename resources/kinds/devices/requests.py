"""Validation of what a claim asks for and is given, and of the selectors and configuration that classes have too."""

import orjson

from resources.kinds.core import rules
from resources.kinds.core.node_selectors import validate_node_selector
from resources.kinds.core.rules import Rule, all_of, fields, holds, one_of
from resources.kinds.devices.names import attribute_name, limited, pool_name
from resources.machinery import field
from resources.machinery.field import Path
from resources.machinery.meta import Object, dig
from resources.machinery.network import validate_cidr
from resources.machinery.validation import Errors, validate_conditions
from resources.schema.cel.admission import Scope

_MOST_ITEMS, _MOST_BYTES = 32, 10 * 1024


def _expression(text: str, path: Path) -> Errors:
    if len(text.encode()) > _MOST_BYTES:
        yield field.too_long(path, _MOST_BYTES)
        return
    compiled = Scope(("device",)).compile(text, None)
    if "cel.bind" in text and "undeclared reference" in compiled.fault:
        return  # Only device selectors have that macro, and nothing here evaluates them.
    if compiled.fault:
        yield field.invalid(path, text, f"compilation failed: {compiled.fault}")
    elif compiled.type not in ("bool", "dyn"):
        yield field.invalid(path, text, f"must evaluate to bool, not {compiled.type}")


def _parameters(value: object, path: Path) -> Errors:
    if len(orjson.dumps(value)) > _MOST_BYTES:
        yield field.too_long(path, _MOST_BYTES)
    elif not isinstance(value, dict):
        yield field.invalid(path, field.OMITTED, "must be an object")


def _opaque(opaque: Object, path: Path) -> Errors:
    if opaque.get("parameters") is None:
        yield field.required(path.child("parameters"))
    yield from fields(driver=rules.driver_name, parameters=_parameters)(opaque, path)


_selectors = limited(_MOST_ITEMS, fields("cel", cel=fields(expression=_expression)))
_configuration = fields("opaque", opaque=_opaque)
validate_class_spec = fields(selectors=_selectors, config=limited(_MOST_ITEMS, _configuration))


def _choice(choice: Object, path: Path) -> Errors:
    yield from fields(
        "deviceClassName",
        deviceClassName=rules.dns_subdomain,
        selectors=_selectors,
        allocationMode=one_of("All", "ExactCount"),
    )(choice, path)
    mode, count = choice.get("allocationMode"), choice.get("count", 0)
    if mode == "ExactCount":
        yield from rules.positive(count, path.child("count"))
    elif mode == "All" and count:
        yield field.invalid(path.child("count"), count, "does not go with the allocationMode All")


def _request(request: Object, path: Path) -> Errors:
    yield from rules.dns_label(request["name"], path.child("name"))
    if "exactly" in request and "firstAvailable" in request:
        yield field.invalid(path, field.OMITTED, "takes exactly or firstAvailable, not both")
    elif "exactly" in request or "firstAvailable" in request:
        alternatives = limited(8, all_of(fields(name=rules.dns_label), _choice), "name")
        yield from fields(exactly=_choice, firstAvailable=alternatives)(request, path)
    else:
        yield field.required(path, "needs exactly or firstAvailable")


def _reference_to(spec: Object) -> Rule:
    """The name of one of this claim's requests, or `request/alternative`."""
    requests = dig(spec, "devices", "requests") or ()
    known = {request["name"] for request in requests}
    known |= {f"{each['name']}/{other['name']}" for each in requests for other in each.get("firstAvailable", ())}

    def validate(name: str, path: Path) -> Errors:
        if name.count("/") <= 1:
            for part in name.split("/"):
                yield from rules.dns_label(part, path)
        if name not in known:
            yield field.invalid(path, name, "must name a request of the claim, or one as request/alternative")

    return validate


def _constraint(constraint: Object, path: Path) -> Errors:
    path = path.child("matchAttribute")
    if (name := constraint.get("matchAttribute")) is not None:
        yield from all_of(attribute_name, holds(lambda _: "/" in name or not name, "needs a domain"))(name, path)
    elif "distinctAttribute" not in constraint:
        yield field.required(path)


def validate_claim_spec(spec: Object, path: Path) -> Errors:
    references = fields(requests=limited(_MOST_ITEMS, _reference_to(spec), str))
    devices = fields(
        requests=limited(_MOST_ITEMS, _request, "name"),
        constraints=limited(_MOST_ITEMS, all_of(references, _constraint)),
        config=limited(_MOST_ITEMS, all_of(references, _configuration)),
    )
    yield from fields(devices=devices)(spec, path)


def _device_id(device: Object) -> str:
    return f"{device['driver']}/{device['pool']}/{device['device']}"


_device = fields("pool", driver=rules.driver_name, pool=pool_name, device=rules.dns_label)
_network = fields(
    interfaceName=rules.at_most_bytes(256),
    hardwareAddress=rules.at_most_bytes(128),
    ips=limited(16, validate_cidr, str),
)


def validate_claim_status(claim: Object) -> Errors:
    status, path, reference = claim["status"], Path("status"), _reference_to(claim["spec"])
    source = fields("source", source=one_of("FromClaim", "FromClass"), requests=limited(_MOST_ITEMS, reference, str))
    allocated = {_device_id(each) for each in dig(status, "allocation", "devices", "results") or ()}
    is_allocated = holds(lambda device: _device_id(device) in allocated, "must be a device that the claim was given")
    report = fields(conditions=validate_conditions, data=_parameters, networkData=_network)
    devices = fields(
        results=limited(_MOST_ITEMS, all_of(fields(request=reference), _device)),
        config=limited(2 * _MOST_ITEMS, all_of(source, _configuration)),
    )
    yield from fields(
        reservedFor=limited(256, fields("resource", "name", "uid"), "uid"),
        allocation=fields(devices=devices, nodeSelector=validate_node_selector),
        devices=limited(_MOST_ITEMS, all_of(_device, is_allocated, report), _device_id),
    )(status, path)
    if "allocation" not in status:
        yield from rules.forbid(status, ["reservedFor"], path, "the claim has no allocation")
