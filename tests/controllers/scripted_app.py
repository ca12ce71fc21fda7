from django.apps import AppConfig


class Scripted(AppConfig):
    name = "tests.controllers"

    def ready(self):
        from controlplane.controllers import registry
        from tests.controllers import scripted

        registry.register(scripted.CONTROLLER)
