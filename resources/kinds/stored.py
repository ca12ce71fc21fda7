"""What the kinds that are stored without validation of their own have in common."""

from resources.registry.strategy import Options, StatusStrategy, Strategy

_USER_METADATA = ("metadata.labels", "metadata.annotations", "metadata.finalizers", "metadata.ownerReferences")


class StoredStrategy(Strategy):
    def __init__(self, options: Options) -> None:
        self.options = options


def status_alone(main: Strategy) -> dict[str, Strategy]:
    """The subresources of a kind whose status writes change neither the spec nor the metadata."""
    return {"status": StatusStrategy(main, ("spec", *_USER_METADATA))}
