from django.template import Context, Template
from lxml import html

from archive.indexing.selectors.assignments import AssignedTerm


def render_template(source, **context):
    return Template("{% load term_lists %}" + source).render(Context(context))


def test_term_list_escapes_labels_and_extends_current_search():
    term = AssignedTerm(1, "urn:a&b", "<Wheat>", "concept", 0.7, "suggested")
    markup = render_template('{% render_term_list terms "/search/" "q=farm" %}', terms=[term])
    (link,) = html.fromstring(markup).xpath("li[@class='facet-concept suggested']/a")
    assert link.get("href") == "/search/?q=farm&term=urn%3Aa%26b"
    assert link.text_content() == "<Wheat> (concept, automatic)"


def test_empty_term_list_renders_nothing():
    assert render_template('{% render_term_list terms "/search/" %}', terms=[]) == ""


def test_term_label_includes_facet_and_status():
    markup = render_template('{% render_term_label "Oslo" "place" "rejected" %}')
    assert html.fromstring(markup).text_content() == "Oslo (place, rejected)"
