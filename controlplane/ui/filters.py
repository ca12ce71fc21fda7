"""Template filters, loaded into every template."""

import secrets
from datetime import UTC, datetime

from django import template

from controlplane.ui import links
from resources.machinery import meta
from resources.registry import columns

register = template.Library()
register.filter("link", links.to_reference)


@register.simple_tag
def new_ticket() -> str:
    return secrets.token_hex(16)


@register.filter
def ago(moment: str | float | None) -> str:
    """For an API timestamp, or seconds since the epoch."""
    if isinstance(moment, int | float):
        moment = meta.timestamp(datetime.fromtimestamp(moment, UTC))
    return columns.since(moment)


@register.filter
def in_utc(moment: datetime | None) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if moment else ""
