"""`earmark indexer`."""

import logging
import signal
import time
from typing import Any

from django.core.management.base import BaseCommand, CommandParser
from django.db import connections

from archive.search.index.reader import get_snapshot_or_empty
from archive.search.index.sync import get_change_token, sync_index

logger = logging.getLogger(__name__)

POLL_SECONDS = 0.3
RETRY_SECONDS = 2


class Command(BaseCommand):
    help = "Keep this host's search index up to date. `serve` starts it automatically."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--once", action="store_true", help="exit when the index is up to date")

    def handle(self, *args: Any, once: bool, **options: Any) -> None:
        if once:
            return sync_index()
        # Commits are atomic, so it is safe to terminate immediately.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        synced_state = None
        while True:
            try:
                if (state := (get_change_token(), get_snapshot_or_empty())) != synced_state:
                    sync_index()
                    synced_state = state
                time.sleep(POLL_SECONDS)
            except Exception as error:  # A lost database connection or a full disk can be transient.
                logger.warning(
                    "The search index cannot be updated; retrying in %s s: %r", RETRY_SECONDS, error
                )
                connections.close_all()
                time.sleep(RETRY_SECONDS)
