import pytest

from archive.formats.exceptions import FormatError
from archive.formats.readers.dispatch import read_records
from tests.archive.formats.helpers import build_csv


def test_date_order_is_inferred_from_column():
    rows = [["Headline", "Body", "Date"], ["Flood", "It rose.", "03/04/1985"], ["Vote", "Yes.", "25/04/1985"]]
    assert [story.date for story in read_records("a.csv", build_csv(rows))] == ["1985-04-03", "1985-04-25"]
    with pytest.raises(FormatError, match=r"line 2: .*write YYYY-MM-DD"):
        read_records("a.csv", build_csv(rows[:2]))


def test_generated_id_is_stable_across_files():
    header, flood, vote = ["title", "text"], ["Flood", "It rose."], ["Vote", "Yes."]
    stories = read_records("a.csv", build_csv([header, vote, flood]))
    assert read_records("b.csv", build_csv([header, flood]))[0].id == stories[1].id != stories[0].id


def test_rss_stories_are_plain_text_sorted_by_date():
    feed = b"""<rss version="2.0"><channel><title>Gazette</title>
      <item><guid>b</guid><title>Vote</title><pubDate>Sat, 04 May 1985 09:00:00 EST</pubDate></item>
      <item><guid>a</guid><title>Flood</title><pubDate>Fri, 03 May 1985 09:00:00 GMT</pubDate>
      <description><![CDATA[<p>It <b>rose</b>.</p><script>x()</script><p>R&amp;D&#1;</p>]]></description>
      </item>
    </channel></rss>"""
    flood, vote = read_records("a.xml", feed)
    assert (flood.id, flood.text, flood.source) == ("a", "It rose.\nR&D", "Gazette")
    assert vote.date == "1985-05-04T14:00:00Z"


def test_truncated_feed_is_rejected():
    with pytest.raises(FormatError, match="incomplete"):
        read_records("a.rss", b"<rss><channel><item><title>Flood</title></item><item><tit")


def test_atom_content_is_preferred_to_summary():
    feed = b"""<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>urn:a</id><updated>1985-05-03T09:00:00Z</updated>
      <summary>Flood.</summary><content>It rose &lt;fast&gt; today.</content></entry></feed>"""
    assert [(story.text, story.date) for story in read_records("a.atom", feed)] == [
        ("It rose <fast> today.", "1985-05-03T09:00:00Z")
    ]
