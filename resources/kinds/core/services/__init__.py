"""Service."""

from resources.kinds.core.services.allocation import Pools
from resources.kinds.core.services.columns import COLUMNS
from resources.kinds.core.services.strategy import ServiceStrategy
from resources.kinds.kind import Kind
from resources.machinery.names import SERVICES

KINDS = [Kind(SERVICES, ServiceStrategy(Pools()), COLUMNS)]
