import secrets

import psycopg
from dbaas import postgres
from dbaas.models import Team
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.management import BaseCommand, CommandError, call_command


class Command(BaseCommand):
    help = "Make the tables, a team and a member of it, where they are missing."

    def add_arguments(self, parser):
        parser.add_argument("team")
        parser.add_argument("member")

    def handle(self, *, team, member, **options):
        try:
            Team(slug=team).clean_fields()
            User(username=member).clean_fields(exclude=["password"])
            with postgres.connect() as server:
                query = "SELECT rolsuper OR rolcreatedb AND rolcreaterole FROM pg_roles WHERE rolname = current_user"
                if server.execute(query).fetchone() != (True,):
                    raise CommandError("the role in DBAAS_POSTGRES_URL needs CREATEDB and CREATEROLE")
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        except psycopg.Error as error:
            raise CommandError(f"set DBAAS_POSTGRES_URL to postgresql://USER:PASSWORD@HOST/postgres\n{error}") from None
        call_command("migrate", verbosity=0)
        if not (user := User.objects.filter(username=member).first()):
            user = User.objects.create_user(member, password=(password := secrets.token_urlsafe(12)))
            self.stdout.write(f"{member} signs in with the password {password}")
        user.groups.add(Team.objects.get_or_create(slug=team)[0].group)
        self.stdout.write(f"{member} may order databases in the namespace {team}")
