"""Enforces ValidatingAdmissionPolicies through their bindings."""

from admission.plugins.validating_admission_policy.plugin import ValidatingAdmissionPolicy

__all__ = ["ValidatingAdmissionPolicy"]
