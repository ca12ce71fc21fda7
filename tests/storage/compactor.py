"""A program beside a running server: it compacts through each revision that it reads, and then prints it."""

import os
import sys

import django

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "controlplane.settings"
    django.setup()
    from controlplane import project

    for line in sys.stdin:
        project.plane().store.compact(int(line))
        print(int(line), flush=True)
