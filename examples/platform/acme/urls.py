from django.contrib import admin
from django.contrib.auth.views import LoginView
from django.urls import include, path
from django.views.generic import RedirectView

# Django's admin lets only staff sign in, so members get a page of their own with the same look.
login = LoginView.as_view(template_name="admin/login.html", extra_context={"site_header": "Acme platform"})

urlpatterns = [
    path("", RedirectView.as_view(url="/platform/ui/")),
    path("login/", login, name="login"),
    path("admin/", admin.site.urls),
    path("platform/", include("controlplane.urls")),
]
