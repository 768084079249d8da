"""Supervises the child processes of `earmark serve`."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from archive.jobs.runner import run_periodically

# -P prevents a directory named "archive" in the working directory from shadowing the package.
EARMARK_COMMAND = [sys.executable, "-P", "-m", "archive"]
SHUTDOWN_TIMEOUT_SECONDS = 3  # An interrupted task is retried.


def start_process(command: Sequence[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen([*EARMARK_COMMAND, *command], stdin=subprocess.DEVNULL)


@contextmanager
def supervise_processes(commands: Sequence[Sequence[str]]) -> Iterator[None]:
    """Run each of the `earmark` `commands`, restart any that exits, and stop them all on exit."""
    children = [start_process(command) for command in commands]

    def restart_exited() -> None:
        for index, command in enumerate(commands):
            if (status := children[index].poll()) is not None:
                print(
                    f"`earmark {' '.join(command)}` exited with status {status}; restarting it.",
                    file=sys.stderr,
                )
                children[index] = start_process(command)

    try:
        with run_periodically(restart_exited, 2):
            yield
    finally:
        for child in children:
            child.terminate()
        with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            for child in children:
                child.wait(SHUTDOWN_TIMEOUT_SECONDS)
        for child in children:
            child.kill()
            child.wait()
