"""Runs Schemathesis against the OpenAPI schema, on a server that the test starts."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_schema_conformance",
]


# PostgreSQL is the stricter database: it also rejects NUL characters and integers that overflow a column.
@pytest.mark.parametrize("restored_archive", ["postgres"], indirect=True)
def test_api_conforms_to_schema(restored_archive, tmp_path):
    restored_archive.run("import", "--public", Path(__file__).parents[2] / "archive" / "demo" / "news.jsonl")
    restored_archive.run("job", "reindex", "--wait")
    _, client = restored_archive.serve("--workers", 0)
    token = restored_archive.create_admin_client(client).headers["Authorization"]
    command = [
        *(Path(sys.executable).with_name("schemathesis"), "run", f"{client.base_url}/api/v1/schema/"),
        *("--header", f"Authorization: {token}", "--checks", ",".join(CHECKS)),
        *("--phases", "examples,coverage,fuzzing", "--max-examples", "10", "--seed", "1"),
        # Revoking its own token would leave it testing nothing but the 401.
        *("--exclude-operation-id", "tokens_destroy", "--suppress-health-check", "all", "--no-shrink"),
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
