"""The pages. Each module here lists its routes in `urlpatterns`."""
