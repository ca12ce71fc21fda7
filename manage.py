#!/usr/bin/env python3
"""The `controlplane` command, for a checkout that is not installed."""

from controlplane.cli import main

if __name__ == "__main__":
    main()
