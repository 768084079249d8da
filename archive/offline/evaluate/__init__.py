"""Score system output against reference data, with the metrics of the papers."""

import argparse

from archive.offline.evaluate import classify, detect, segment, track


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subparsers = parser.add_subparsers(title="tasks", required=True)
    for module in (classify, segment, detect, track):
        name = module.__name__.rpartition(".")[2]
        subparser = subparsers.add_parser(name, help=module.__doc__, description=module.__doc__)
        subparser.set_defaults(run_task=module.run_command)
        module.add_arguments(subparser)


def run_command(options: argparse.Namespace) -> None:
    options.run_task(options)
