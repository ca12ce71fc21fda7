"""The stated limits on input."""

BODY_BYTES = 3 * 1024 * 1024  # also bounds what YAML aliases and patch copies expand to
NESTING_LEVELS = 128
PATCH_OPERATIONS = 10_000
