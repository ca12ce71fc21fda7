"""The web admin: Django templates and htmx, acting as the person who is signed in."""
