import os

from django.core.asgi import get_asgi_application

from controlplane.asgi import mount

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "acme.settings")
application = mount(get_asgi_application())
