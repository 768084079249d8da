"""`earmark thesaurus import|starter|draft|export`."""

import sys
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from archive.formats.readers.thesauri import read_thesaurus
from archive.offline.command_io import read_input
from archive.terms.services import drafts, imports
from archive.thesaurus import snapshot
from archive.thesaurus.snapshot import export_skos

MAX_LINES_PER_SECTION = 20


class Command(BaseCommand):
    help = "Import, generate or export the thesaurus."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        subparsers = parser.add_subparsers(dest="action", required=True)
        import_parser = subparsers.add_parser("import", help="import a thesaurus, or a new edition of one")
        import_parser.add_argument("file", type=Path)
        starter_parser = subparsers.add_parser(
            "starter", help="add about 300 model-written life-story subjects"
        )
        draft_parser = subparsers.add_parser(
            "draft", help="create terms from the imported subjects and keywords"
        )
        for subparser in (import_parser, starter_parser, draft_parser):
            subparser.add_argument(
                "--dry-run", action="store_true", help="report the changes without saving them"
            )
            subparser.add_argument("--overwrite", action="store_true", help="overwrite staff edits")
        export_parser = subparsers.add_parser("export", help="write the thesaurus as SKOS Turtle")
        export_parser.add_argument("file", type=Path, nargs="?", help="default: standard output")

    def handle(self, *, action: str, file: Path | None = None, **options: Any) -> None:
        if action == "export":
            turtle = export_skos(snapshot.get_snapshot())
            (file.write_bytes if file else sys.stdout.buffer.write)(turtle)
            return
        if file:
            thesaurus = read_input(read_thesaurus, file)
        else:
            thesaurus = (
                imports.load_starter_thesaurus() if action == "starter" else drafts.build_draft_thesaurus()
            )
        run_import = imports.preview_import if options["dry_run"] else imports.import_thesaurus
        self.print_report(run_import(thesaurus, overwrite=options["overwrite"]), options["overwrite"])
        if options["dry_run"]:
            self.stdout.write("Dry run: no changes were saved.")

    def print_report(self, report: imports.ImportReport, overwrite: bool) -> None:
        for warning in report.warnings:
            self.stderr.write(warning)
        self.stdout.write(str(report))
        for heading, changes in (
            ("Replaced (decisions moved)", report.replaced),
            ("Retired (decisions kept)", report.retired),
            ("Renamed", report.renamed),
            (f"Edited by staff ({'overwritten' if overwrite else 'kept'})", report.conflicts),
        ):
            if changes:
                self.stdout.write(f"{heading}: {len(changes):,}")
            for change in changes[:MAX_LINES_PER_SECTION]:
                suffix = f": {change.detail}" if change.detail else ""
                self.stdout.write(f"  {change.label}{suffix} ({change.decision_count:,} decisions)")
