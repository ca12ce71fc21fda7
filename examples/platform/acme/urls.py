from django.contrib import admin
from django.contrib.auth.views import LoginView
from django.urls import include, path
from django.views.generic import RedirectView

urlpatterns = [
    path("", RedirectView.as_view(url="/platform/ui/")),
    path("login/", LoginView.as_view(), name="login"),
    path("admin/", admin.site.urls),
    path("platform/", include("controlplane.urls")),
]
