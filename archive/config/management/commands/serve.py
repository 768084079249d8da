"""`earmark serve`."""

import gc
import signal
import sys
import tempfile
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.urls import get_resolver
from waitress.server import create_server

from archive.accounts.models import User
from archive.accounts.services import build_password_path, store_server_url
from archive.config import data_directory
from archive.config.admission import THREAD_COUNT
from archive.config.purging import delete_scratch_files
from archive.config.supervisor import supervise_processes
from archive.jobs.models import Queue


class Command(BaseCommand):
    help = "Run the web server, the workers and the indexer, until Ctrl-C."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--demo", action="store_true", help="serve the invented demo, apart from your archive"
        )
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument(
            "--host", default="127.0.0.1", help="the address to listen on (default: loopback)"
        )
        parser.add_argument(
            "--workers",
            type=int,
            default=1,
            metavar="N",
            help="workers for batch jobs, beside the one for uploads; 0 starts none at all (default: 1)",
        )

    def handle(self, *, demo: bool, host: str, port: int, workers: int, **options: Any) -> None:
        tempfile.tempdir = str(settings.SCRATCH)  # Where waitress buffers uploads.
        server = self.create_http_server(host, port)
        if demo:
            from archive.imports.services.importer import load_demo

            load_demo()
        commands = [["indexer"], *[["worker"]] * workers]
        if workers:
            commands.append(["worker", "--queue", Queue.UPLOADS])
        get_resolver().check()  # Imports every view now, instead of during the first request.
        gc.freeze()  # Otherwise each full collection traverses Django's objects during a request.
        # After each I/O call, a thread waits this long for every CPU-bound thread. The default is 5 ms.
        sys.setswitchinterval(0.001)
        for signal_number in (
            signal.SIGINT,
            signal.SIGTERM,
        ):  # A script's background job starts with SIGINT ignored.
            signal.signal(signal_number, signal.default_int_handler)
        with data_directory.hold_server_lock(settings.HOME) as is_only_server, supervise_processes(commands):
            if is_only_server:
                delete_scratch_files()  # Uploads left by a server that was killed.
            store_server_url(local_url := f"http://127.0.0.1:{port}")
            self.print_startup_message(settings.PUBLIC_URL or local_url)
            server.run()

    def create_http_server(self, host: str, port: int) -> Any:
        proxy: dict[str, Any] = {
            "trusted_proxy": settings.TRUSTED_PROXY,
            "trusted_proxy_headers": {"x-forwarded-for", "x-forwarded-proto"},
        }
        try:
            return create_server(
                WSGIHandler(),
                host=host,
                port=port,
                threads=THREAD_COUNT,
                asyncore_use_poll=True,  # select() fails on any file descriptor above 1023.
                outbuf_overflow=2**23,  # Otherwise a long interview's page is buffered in a temporary file.
                connection_limit=500,
                max_request_body_size=settings.MAX_UPLOAD_BYTES,
                ident="Earmark",
                **(proxy if settings.TRUSTED_PROXY else {}),
            )
        except (OSError, OverflowError, ValueError) as error:
            raise CommandError(f"Cannot listen on {host}:{port} ({error}). Try another --port.") from error

    def print_startup_message(self, url: str) -> None:
        self.stdout.write(f"Earmark is at {url}/ and keeps its data in {settings.HOME}")
        admin = User.objects.get(username="admin")
        if not admin.has_usable_password():
            self.stdout.write(
                f"Set the password of `admin` with this one-time link:\n  {url}{build_password_path(admin)}"
            )
        self.stdout.write("Press Ctrl-C to stop.")
        self.stdout.flush()
