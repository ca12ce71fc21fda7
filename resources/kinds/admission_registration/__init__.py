"""The group admissionregistration.k8s.io: webhook configurations, and admission policies with their bindings."""

from resources.kinds.admission_registration import policies, webhooks

KINDS = [*webhooks.KINDS, *policies.KINDS]
