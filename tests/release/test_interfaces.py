"""Every released URL, command, flag and API operation still exists and needs no new input."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from django.urls import is_valid_path

from tests.release.openapi import find_breaking_changes
from tests.release.support import extract_fixture, read_json
from tests.support.processes import ArchiveInstance


@pytest.fixture(scope="module")
def interface_directory(tmp_path_factory):
    return extract_fixture("interfaces", tmp_path_factory.mktemp("interfaces"))


def test_released_urls_resolve(interface_directory):
    patterns = (interface_directory / "urls.txt").read_text().split()
    assert [pattern for pattern in patterns if not is_valid_path(re.sub(r"<.*?>", "1", pattern))] == []


@pytest.mark.django_db
def test_api_has_no_breaking_changes(client, interface_directory):
    current_schema = json.loads(client.get("/api/v1/schema/?format=json").content)
    changes = set(find_breaking_changes(read_json(interface_directory / "openapi.json"), current_schema))
    assert not changes, "\n".join(sorted(changes))


@pytest.mark.parametrize(
    ("component", "replacement", "expected_message"),
    [
        ("Citation", {"properties": {}}, "link: removed"),
        ("Citation", {"type": "array"}, "type changed"),
        ("Citation", {"required": []}, "became optional"),
        ("DecisionRequest", {"required": ["was"]}, "became required"),
        (
            "DecisionRequest",
            {"properties": {"status": {"type": "string", "enum": ["confirmed"]}}},
            "rejected",
        ),
        ("DecisionRequest", {"properties": {"was": {"type": "string", "maxLength": 1}}}, "maxLength"),
    ],
)
def test_breaking_change_is_detected(interface_directory, component, replacement, expected_message):
    old_schema, new_schema = (read_json(interface_directory / "openapi.json") for _ in range(2))
    new_schema["components"]["schemas"][component] |= replacement
    assert expected_message in "\n".join(find_breaking_changes(old_schema, new_schema))


def parse_options(help_text):
    """Return each flag, each (flag, choice) pair and each positional choice or subcommand."""
    options = set()
    for declaration in re.findall(r"^  (\S.*?)(?:  |$)", help_text, re.MULTILINE):
        flags = re.findall(r"(?:^|, )(--?[\w-]+)", declaration)
        choices = ",".join(re.findall(r"\{(.*?)\}", declaration)).split(",")
        options |= {(flag, choice) for flag in flags or [""] for choice in ["", *choices]}
    return options


def parse_required_arguments(help_text):
    """Return the required flags and the number of required words in the usage line."""
    usage, substitution_count = help_text.split("\n\n")[0], 1
    while substitution_count:
        usage, substitution_count = re.subn(r"\[[^\[\]]*\]", "", usage)
    return set(re.findall(r" (--?[\w-]+)", usage)), len(usage.split())


def test_commands_accept_released_arguments(interface_directory, tmp_path):
    released_help = read_json(interface_directory / "help.json")
    arguments = [sys.executable, "-P", Path(__file__).with_name("print_help.py"), *released_help]
    environment = ArchiveInstance(tmp_path, COLUMNS="1000").env
    current_help = json.loads(subprocess.check_output(arguments, env=environment))
    for command, old_text in released_help.items():
        new_text = current_help[command]
        assert new_text.startswith("usage: earmark"), command
        assert parse_options(old_text) - parse_options(new_text) == set(), command
        (old_flags, old_count), (new_flags, new_count) = map(parse_required_arguments, (old_text, new_text))
        assert new_flags <= old_flags, command
        assert new_count <= old_count, command
