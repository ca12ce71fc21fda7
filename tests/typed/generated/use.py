"""Uses the Python client that openapi-python-client has written into the package `stores`."""

import ssl
import sys

from stores import AuthenticatedClient, models
from stores.api.typed_dev_v_1 import create_typed_dev_v1_namespaced_store as create
from stores.api.typed_dev_v_1 import delete_typed_dev_v1_namespaced_store as delete
from stores.api.typed_dev_v_1 import read_typed_dev_v1_namespaced_store as read
from stores.api.typed_dev_v_1 import run_typed_dev_v1_namespaced_store_move_away as move
from stores.models import IoK8SApimachineryPkgApisMetaV1ObjectMeta as ObjectMeta
from stores.models import IoK8SApimachineryPkgApisMetaV1Status as Status

url, token, namespace, name, authority = sys.argv[1:]
client = AuthenticatedClient(url, token, verify_ssl=ssl.create_default_context(cafile=authority))
where = {"client": client, "namespace": namespace}
spec = models.DevTypedV1StoreSpec(storage_gb=3)
store = models.DevTypedV1Store(api_version="typed.dev/v1", kind="Store", metadata=ObjectMeta(name=name), spec=spec)

print(create.sync(**where, body=store).spec.owner_name)
print(read.sync(**where, name=name).spec.storage_gb)
print(move.sync(**where, name=name, body=models.DevTypedV1StoreMoveAwayArguments(to_host="b")).new_host)
refused = move.sync(**where, name=name, body=models.DevTypedV1StoreMoveAwayArguments(to_host="b", copies=0))
assert isinstance(refused, Status)
print(refused.details.causes[0].field)
print(create.sync(**where, body=store).reason)
print(read.sync(**where, name="absent").reason)
deleted = delete.sync_detailed(**where, name=name)
assert isinstance(deleted.parsed, models.DevTypedV1Store | Status)
print(deleted.status_code.value)
