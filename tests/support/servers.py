"""Starts private PostgreSQL and Redis servers on loopback.

`python -m tests.support.servers COMMAND...` runs a command with the environment set to use both.
"""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

import psycopg2
import pytest
import redis


def find_free_port():
    """Return an unused loopback port that no other pytest-xdist worker can be given before it is bound."""
    worker_index = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
    worker_count = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
    for _ in range(10_000):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        # Linux assigns only odd ports to bind(), so the lowest bit is dropped before partitioning.
        if (port // 2) % worker_count == worker_index % worker_count:
            return port
    raise OSError(f"No unused port for worker_index={worker_index} (worker_count={worker_count}).")


def wait_until(condition, timeout=120, *, errors=()):
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with suppress(*errors):
            if result := condition():
                return result
        time.sleep(0.05)
    raise TimeoutError(f"The condition was still false after timeout={timeout} s.")


def find_program(name):
    debian_path = max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    if not (path := debian_path or shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


class Server:
    stop_signal = signal.SIGKILL

    def __enter__(self):
        self.port, self.directory = find_free_port(), Path(tempfile.mkdtemp(prefix="earmark-server-"))
        self.set_up()
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.directory)

    def set_up(self):
        pass

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()


class Redis(Server):
    """A Redis server without persistence, so a restart empties its queues."""

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [
            find_program("redis-server"),
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--save",
            "",
        ]
        self.process = subprocess.Popen(command, cwd=self.directory, stdout=subprocess.DEVNULL)
        wait_until(redis.from_url(self.url).ping, errors=[redis.ConnectionError])


class Postgres(Server):
    stop_signal = signal.SIGQUIT  # Immediate shutdown: the next start runs crash recovery.
    user = "postgres" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    database_numbers = count()

    def start_program(self, name, *arguments):
        command = [find_program(name), "-D", self.directory, *arguments]
        output_options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, user=self.user, cwd=self.directory, **output_options)

    def set_up(self):
        if self.user:
            shutil.chown(self.directory, self.user)
        options = ["--auth=trust", "--username=earmark", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync"]
        assert self.start_program("initdb", *options).wait() == 0

    def start(self):
        self.process = self.start_program("postgres", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F")
        wait_until(
            lambda: psycopg2.connect(self.build_url("postgres")), errors=[psycopg2.OperationalError]
        ).close()

    def build_url(self, name):
        return f"postgres://earmark@127.0.0.1:{self.port}/{name}"

    def create_database(self, template_url=None):
        """Return the URL of a new database: empty, or a copy of the one at `template_url`."""
        template = template_url.rpartition("/")[2] if template_url else "template1"
        name = f"archive{next(self.database_numbers)}"
        with closing(psycopg2.connect(self.build_url("postgres"))) as connection:
            connection.autocommit = True
            connection.cursor().execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.build_url(name)


if __name__ == "__main__":
    with Postgres() as postgres, Redis() as broker:
        environment = {"DATABASE_URL": postgres.create_database(), "CELERY_BROKER_URL": broker.url}
        status = subprocess.run(sys.argv[1:], env=os.environ | environment).returncode
    sys.exit(status)
