"""The reconcilers of the built-in kinds. `controlplane.workqueue` runs them."""

from importlib import import_module

from controlplane.config.profiles import Profile
from controlplane.workqueue.controller import Controller


def built_in(profile: Profile) -> list[Controller]:
    """New ones at each call, since some remember what they have seen."""
    return [each for name in profile.controllers for each in import_module(f"{__name__}.{name}").controllers()]
