"""The `kube-apiserver` program. It runs by its path, so that it also works from a clone that is not installed."""

import gc
import sys
from pathlib import Path

if __name__ == "__main__":
    gc.disable()  # Loading makes many objects and little garbage. It is turned on again before serving.
    if (root := str(Path(__file__).parents[2])) not in sys.path:
        sys.path.insert(0, root)
    from controlplane.envtest import flags

    given = flags.parse(sys.argv[1:])  # `--help` ends here, before the slow imports.
    from controlplane.envtest import apiserver

    apiserver.main(given)
