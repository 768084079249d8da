#!/usr/bin/env python
"""The same entry point as the `earmark` command."""

from archive.config.cli import main

if __name__ == "__main__":
    main()
