"""Print the `--help` text of each `earmark` command in `sys.argv` as JSON, using a single process."""

import io
import json
import runpy
import sys
from contextlib import redirect_stdout, suppress
from pathlib import Path


def capture_help(command):
    sys.argv = ["earmark", *command.split(), "--help"]
    with redirect_stdout(io.StringIO()) as output, suppress(SystemExit):
        runpy.run_path(str(Path(sys.executable).with_name("earmark")), run_name="__main__")
    return output.getvalue()


if __name__ == "__main__":
    print(json.dumps({command: capture_help(command) for command in sys.argv[1:]}))
