"""Builds input files and summarizes parsed documents for the reader tests."""

import csv
from io import BytesIO, StringIO

import openpyxl

from archive.formats.readers.dispatch import read_records
from archive.formats.readers.thesauri import read_thesaurus

TRANSCRIPT_ROWS = [
    ["timestamp", "speaker", "words", "tags"],
    ["[00:00:01]", "Ann:", "Where, then&#8212;", ""],
    ["", "Bo", "By the river.", "farms; rivers"],
    ["1:10", "", "Below it.", "rivers;farms"],
]
TURTLE_PREFIXES = """@prefix : <urn:t:> . @prefix s: <http://www.w3.org/2004/02/skos/core#> .
@prefix iso: <http://purl.org/iso25964/skos-thes#> . @prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
@prefix dct: <http://purl.org/dc/terms/> . @prefix geo: <http://www.w3.org/2003/01/geo/wgs84_pos#> .
"""


def list_timed_units(document):
    return [(unit.speaker, unit.text, unit.start, unit.end) for unit in document.units]


def read_txt(text):
    return read_records("a.txt", text.encode())[0]


def list_units(document):
    return [(unit.speaker, unit.text, unit.start) for unit in document.units]


def build_csv(rows, delimiter=","):
    text = StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue().encode()


def build_xlsx(*sheets):
    workbook, data = openpyxl.Workbook(), BytesIO()
    for rows in sheets:
        sheet = workbook.create_sheet()
        for row in rows:
            sheet.append(row)
    workbook.save(data)
    return data.getvalue()


def read_turtle_body(text):
    return read_thesaurus("a.ttl", (TURTLE_PREFIXES + text).encode())
