from django.contrib import admin

from dbaas.models import Team

admin.site.register(Team, list_display=["slug", "storage_gb"])
