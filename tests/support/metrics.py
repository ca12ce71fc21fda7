"""Reads a server's metrics."""

from prometheus_client.parser import text_string_to_metric_families


def measured(api, name, **labels):
    families = text_string_to_metric_families(api.must("GET", "/metrics"))
    samples = (sample for family in families for sample in family.samples)
    return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())
