from django.contrib.auth.models import Group
from django.core.validators import RegexValidator
from django.db import models, transaction

from controlplane.client import system_client
from controlplane.extensions import GroupVersionResource

RBAC = "rbac.authorization.k8s.io"
STORAGE = "db.example.com/storage-gb"


class Team(models.Model):
    """Saving a team gives it a namespace, a quota, and a group whose members may order databases there."""

    slug = models.CharField(
        primary_key=True,
        max_length=63,
        validators=[RegexValidator(r"\A[a-z0-9]([a-z0-9-]*[a-z0-9])?\Z", "Use lower case, digits and inner hyphens.")],
        help_text="The name of its namespace.",
    )
    storage_gb = models.PositiveIntegerField("storage (GB)", default=20, help_text="For all its databases together.")

    def __str__(self) -> str:
        return self.slug

    @property
    def group(self) -> Group:
        return Group.objects.get_or_create(name=f"team-{self.slug}")[0]

    @transaction.atomic
    def save(self, **options: object) -> None:
        super().save(**options)
        metadata = {"namespace": self.slug, "name": "team"}
        _apply("", "Namespace", metadata={"name": self.slug})
        _apply("", "ResourceQuota", metadata=metadata, spec={"hard": {STORAGE: str(self.storage_gb)}})
        role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "edit"}
        members = {"apiGroup": RBAC, "kind": "Group", "name": self.group.name}
        _apply(RBAC, "RoleBinding", metadata=metadata, roleRef=role, subjects=[members])


def _apply(group: str, kind: str, **fields: object) -> None:
    resource = GroupVersionResource(group, "v1", f"{kind.lower()}s")
    system_client().apply(resource, {"apiVersion": f"{group}/v1".lstrip("/"), "kind": kind, **fields}, force=True)
