from hypothesis import given, settings
from hypothesis import strategies as st

from archive.formats.concepts import Concept, ConceptLabel, ParentLink, Thesaurus
from archive.formats.readers.thesauri import read_thesaurus
from archive.formats.writers.skos import write_skos

LABEL_TEXTS = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8)


@st.composite
def generate_thesauri(draw):
    uris = [f"https://example.org/t/{n}" for n in range(draw(st.integers(1, 4)))]
    concepts = []
    for index, uri in enumerate(uris):
        first, *other_texts = draw(st.lists(LABEL_TEXTS, min_size=1, max_size=3, unique=True))
        language = draw(st.sampled_from(["", "en", "pt-br"]))
        labels = [
            ConceptLabel(first, language),
            *map(ConceptLabel, other_texts, ("de", ""), ("synonym", "hidden")),
        ]
        concept = Concept(uri, labels, draw(LABEL_TEXTS), facet=draw(st.sampled_from(["place", "name"])))
        if index:
            concept.parents = [
                ParentLink(uris[index - 1], draw(st.sampled_from(["broader", "part-whole", "is-a"])))
            ]
        concept.coordinates = draw(st.none() | st.tuples(st.floats(-90, 90), st.floats(-180, 180)))
        concept.sensitive, concept.withdrawn = draw(st.booleans()), draw(st.booleans())
        concept.replaced_by = uris[:1] if concept.withdrawn else []
        concepts.append(concept)
    return Thesaurus(concepts, draw(LABEL_TEXTS))


@settings(max_examples=60)
@given(generate_thesauri())
def test_thesaurus_round_trips(thesaurus):
    assert read_thesaurus("a.ttl", write_skos(thesaurus)) == thesaurus
