"""`python -m archive`, with which `serve` starts its child processes."""

from archive.config.cli import main

main()
