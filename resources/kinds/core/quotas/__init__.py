"""ResourceQuota: the kind, and what each object uses of one."""

from resources.kinds.core.quotas.strategy import KINDS

__all__ = ["KINDS"]
