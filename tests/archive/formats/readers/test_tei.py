from archive.formats.readers.dispatch import read_records
from tests.archive.formats.helpers import list_timed_units


def test_p4_uses_milestone_times_without_fetching_dtd():
    text = """<!DOCTYPE TEI.2 SYSTEM "missing.dtd"><TEI.2><teiHeader><titleStmt><title>Bo</title>
      <name type="interviewee">Lind, Bo</name></titleStmt><availability status="restricted"/>
      <keywords><list><item>Farms<list><item>Idaho</item></list></item></list></keywords></teiHeader>
      <text><body><head>Tape 1</head><milestone type="start" timestamp="00:00:05"/>
      <sp><speaker>BO:</speaker><p>We<pb n="2"/> left&mdash;<note>unclear</note> early.</p><p>Yes.</p></sp>
      <milestone type="stop" timestamp="00:01:00"/></body></text></TEI.2>"""
    (document,) = read_records("a.xml", text.encode())
    assert list_timed_units(document) == [
        ("BO", "We left— [unclear] early.", 5, None),
        ("BO", "Yes.", None, 60),
    ]
    assert (document.narrator, document.subjects, document.access) == ("Lind, Bo", ["Farms--Idaho"], "staff")


def test_p5_uses_timeline_times():
    text = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader>
      <person xml:id="b"><persName><forename>Bo</forename><surname>Lind</surname></persName></person>
      </teiHeader>
      <text><timeline unit="ms"><when xml:id="t0"/><when xml:id="t1" since="#t0" interval="2500"/></timeline>
      <body><u who="#b" start="#t0" end="#t1">We <vocal><desc>laughs</desc></vocal> left.</u>
      </body></text></TEI>"""
    assert list_timed_units(read_records("a.xml", text.encode())[0]) == [
        ("Bo Lind", "We [laughs] left.", 0, 2.5)
    ]
