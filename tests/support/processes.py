"""Drives an archive from outside, through its real commands and processes."""

import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path

import httpx
import psycopg2

from tests.support.servers import find_free_port, wait_until

EARMARK_COMMAND = [str(Path(sys.executable).with_name("earmark"))]
SETTING_PREFIXES = ("EARMARK_", "DATABASE_URL", "CELERY_", "DJANGO_")


class ArchiveInstance:
    def __init__(self, home, **settings):
        self.home, self.processes = Path(home), []
        inherited_environment = {
            name: value for name, value in os.environ.items() if not name.startswith(SETTING_PREFIXES)
        }
        self.env = inherited_environment | {"EARMARK_HOME": str(home)} | settings

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for process in self.processes:
            self.kill(process)

    def run(self, *arguments, check=True):
        result = subprocess.run(
            [*EARMARK_COMMAND, *map(str, arguments)], env=self.env, capture_output=True, text=True
        )
        assert not check or result.returncode == 0, result.stderr
        return result

    def start(self, *arguments, program=EARMARK_COMMAND, **options):
        """Start a command in its own process group, as a shell would."""
        command = [*program, *map(str, arguments)]
        self.processes.append(subprocess.Popen(command, env=self.env, start_new_session=True, **options))
        return self.processes[-1]

    def kill(self, process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()

    def serve(self, *arguments, **options):
        """Start `serve`, wait until it responds, and return the process and an anonymous client."""
        port = find_free_port()
        process = self.start("serve", "--port", port, *arguments, **options)
        client = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False)
        wait_until(
            lambda: process.poll() is not None or client.get("/health/"), errors=[httpx.TransportError]
        )
        assert process.poll() is None
        return process, client

    def create_admin_client(self, client):
        headers = {"Authorization": "Token " + self.run("token", "admin").stdout.strip()}
        return httpx.Client(base_url=client.base_url, headers=headers, timeout=120, trust_env=False)

    def execute_sql(self, statement):
        url = self.env.get("DATABASE_URL")
        connection = (
            psycopg2.connect(url) if url else sqlite3.connect(self.home / "archive.sqlite3", timeout=60)
        )
        with closing(connection), connection, closing(connection.cursor()) as cursor:
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def count_rows(self, from_clause):
        return self.execute_sql(f"SELECT count(*) FROM {from_clause}")[0][0]

    def wait_for_jobs(self, timeout=300):
        wait_until(lambda: not self.count_rows("jobs_job WHERE state IN ('queued', 'running')"), timeout)
        assert self.execute_sql("SELECT name, error FROM jobs_task WHERE state = 'failed'") == []
