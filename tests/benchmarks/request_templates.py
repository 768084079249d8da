"""A request template for each page and API route, and a sampler that fills in its placeholders."""

import json
import re
from urllib.parse import quote

FIXED_PATHS = """
/ /health/ /recordings/ /thesaurus/ /saved/ /review/ /quality/ /changes/ /care/ /nominations/ /imports/ /jobs/
/news/ /news/following/ /account/ /admin/ /sign-in/ /api/v1/docs/ /api/v1/schema/ /api/v1/recordings/
/api/v1/collections/ /api/v1/stories/ /api/v1/topics/ /api/v1/topics/?new=true /api/v1/follows/
/api/v1/review/ /api/v1/quality/ /api/v1/models/ /api/v1/facets/ /api/v1/nominations/ /api/v1/batches/
/api/v1/jobs/ /api/v1/workers/ /api/v1/schedules/ /api/v1/tokens/ /api/v1/access-log/ /api/v1/saved/searches/
/api/v1/saved/passages/ /collections/new/ /care/terms/ /nominations/new/ /account/password/
/saved/export/ /export/thesaurus/ /api/v1/facets/concept/
"""
PARAMETERIZED_PATHS = """
/search/?q={word} /search/?q={word}+{word}&term={uri} /search/?like={segment} /recordings/?q={word}
/recordings/{recording}/ /recordings/{recording}/?q={word} /recordings/{recording}/edit/
/recordings/{recording}/access/ /recordings/{recording}/files/ /recordings/{recording}/changes/
/recordings/{recording}/cite/ /recordings/{recording}/export/print/ /recordings/{recording}/export/ohms/
/recordings/{recording}/export/iiif/ /recordings/{recording}/export/jsonl/ /segments/{segment}/section/
/terms/{term}/ /care/terms/{term}/ /review/?term={term} /imports/{batch}/ /jobs/{job}/ /news/?day={day}
/news/?q={word} /news/topics/{topic}/ /news/following/{follow}/ /news/feeds/{feed}/
/api/v1/search/?q={word} /api/v1/terms/?q={prefix} /api/v1/terms/{term}/ /api/v1/suggest/?text={text}
/api/v1/recordings/{recording}/ /api/v1/recordings/{recording}/segments/
/api/v1/recordings/{recording}/transcript/ /api/v1/recordings/{recording}/citation/
/api/v1/recordings/{recording}/files/ /api/v1/segments/{segment}/ /api/v1/segments/{suggestion}/evidence/
/api/v1/topics/{topic}/ /api/v1/stories/?topic={topic} /api/v1/follows/{follow}/ /api/v1/jobs/{job}/
/api/v1/batches/{batch}/ /api/v1/batches/{batch}/report/ /api/v1/review/?term={term}
/api/v1/recordings/{recording}/changes/ /api/v1/recordings/{recording}/restrictions/
/api/v1/thesaurus/terms/{term}/ /api/v1/collections/{collection}/ /api/v1/topics/?q={word}
/api/v1/topics/?day={day} /api/v1/stories/?day={day} /collections/{collection}/ /review/{segment}/
/recordings/{recording}/withdraw/ /search/?term={uri} /search/?q={word}&group=1 /search/export/?q={word}
"""
READ_TEMPLATES = (FIXED_PATHS + PARAMETERIZED_PATHS).split()
# (method, path, body). HTML forms call the same services. `review_speed` times the per-segment actions.
WRITE_TEMPLATES = [
    ("POST", "/api/v1/saved/passages/", {"segment": "{segment}"}),
    ("POST", "/api/v1/saved/searches/", {"query": "q={word}"}),
    ("POST", "/api/v1/follows/", {"stories": ["{story}"]}),
    ("POST", "/api/v1/follows/{follow}/judge/", {"story": "{story}", "on_topic": True}),
    ("PATCH", "/api/v1/topics/{topic}/", {"title": "{word}"}),
    ("POST", "/api/v1/topics/{topic}/merge/", {"into": "{topic}"}),
    ("PATCH", "/api/v1/recordings/{recording}/", {"title": "{word}"}),
    ("POST", "/api/v1/recordings/change/", {"recordings": ["{recording}"] * 20, "rights": "{word}"}),
    ("POST", "/api/v1/decisions/", {"status": "confirmed", "recordings": ["{recording}"]}),
    ("POST", "/api/v1/recordings/{recording}/restrictions/", {"first_word": 5, "end_word": 9}),
    ("POST", "/api/v1/nominations/", {"label": "{word} {word}", "facet": "concept"}),
    ("POST", "/api/v1/thesaurus/terms/", {"label": "{word} {word}", "facet": "concept"}),
    ("PATCH", "/api/v1/thesaurus/terms/{term}/", {"scope_note": "{text}"}),
    ("POST", "/api/v1/jobs/", {"kind": "label"}),
    ("DELETE", "/api/v1/recordings/{recording}/", None),
]
SQL_BY_PLACEHOLDER = {
    "recording": "id FROM recordings_recording WHERE kind = 'interview'",
    "segment": "id FROM recordings_segment",
    "term": "term_id FROM indexing_assignment",
    "uri": "uri FROM thesaurus_term JOIN indexing_assignment ON term_id = thesaurus_term.id",
    "suggestion": "segment_id || '/terms/' || term_id FROM indexing_assignment WHERE status = 'suggested'",
    "batch": "id FROM transfer_importbatch",
    "job": "id FROM jobs_job",
    "collection": "id FROM recordings_collection",
    "story": "id FROM news_story",
    "day": "day FROM news_story",
    "topic": "topic_id FROM news_story",
    "follow": "id FROM news_topicsubscription",
    "feed": "feed_key FROM news_topicsubscription",
}


PLACEHOLDER_PATTERN = re.compile(r"{(\w+)}")


class RequestSampler:
    """Fills templates with random values from an archive. Words and terms are weighted by frequency."""

    def __init__(self, archive, generator):
        self.generator, self.values = generator, {}
        for placeholder, query in SQL_BY_PLACEHOLDER.items():
            values = sorted(row[0] for row in archive.execute_sql(f"SELECT {query}"))
            self.values[placeholder] = generator.sample(values, min(len(values), 500))
        recording_ids = ",".join(map(str, self.values["recording"][:20]))
        transcripts = archive.execute_sql(
            f"SELECT units FROM recordings_transcript WHERE recording_id IN ({recording_ids})"
        )
        words = [word for (units,) in transcripts for unit in json.loads(units) for word in unit[0].split()]
        self.values["word"] = [word.lower() for word in words if word.isalpha() and len(word) > 3]
        self.values["prefix"] = [word[:3] for word in self.values["word"]]
        self.values["text"] = [" ".join(words[start : start + 60]) for start in range(0, len(words), 500)]

    def sample_value(self, placeholder):
        return str(self.generator.choice(self.values[placeholder]))

    def build_path(self, template):
        return PLACEHOLDER_PATTERN.sub(lambda match: quote(self.sample_value(match[1])), template)

    def build_body(self, template):
        def sample_escaped_value(match):
            return json.dumps(self.sample_value(match[1]))[1:-1]

        return json.loads(PLACEHOLDER_PATTERN.sub(sample_escaped_value, json.dumps(template)))
