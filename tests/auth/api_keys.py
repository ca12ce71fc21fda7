"""An authenticator class, as a project would write one."""

from django.contrib.auth.models import Group

from controlplane.extensions import Unauthorized, User


class ApiKeys:
    def authenticate(self, request):
        match request.headers.get("X-Api-Key", "").split(":", 1):
            case ["good", name]:
                assert not Group.objects.filter(name="nobody's").exists()  # The ORM works here.
                return User(name, ("robots", "system:masters"))
            case ["revoked"]:
                raise Unauthorized("the key is revoked")
            case ["broken"]:
                return "ann"
        return None
