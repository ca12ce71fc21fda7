"""kombu's Redis transport, connected by redis-py's reading of REDIS_URL. kombu's own knows few of its options."""

from typing import Any

from kombu.transport import redis
from redis import Connection

from controlplane.config import redis_url


class Channel(redis.Channel):
    def _connparams(self, asynchronous: bool = False) -> dict[str, Any]:
        client: Any = self.connection.client
        given = redis_url.pool_options(client.transport_options["secret_url"])
        # kombu derives a class from this one, to learn of each disconnection.
        self.connection_class = given.pop("connection_class", Connection)
        stock = super()._connparams(asynchronous)  # type: ignore[misc]
        kept = {name: stock[name] for name in ("connection_class", "health_check_interval", "max_connections")}
        return {"db": 0} | kept | given


class Transport(redis.Transport):
    Channel = Channel
