import pytest

from tests.support.factories import make_assignment, make_client, make_recording, make_term, run_job

pytestmark = pytest.mark.django_db


def test_report_omits_metrics_with_insufficient_data(corpus, archivist):
    (recording,) = corpus.add_recordings(1)
    make_assignment(recording.segments.first(), corpus.terms["Beta"], "rejected", 0.4)
    run_job("train")
    page, report = (
        make_client(archivist).get("/quality/").text,
        make_client(archivist).get("/api/v1/quality/").json(),
    )
    assert "too few decisions" in page
    assert "too few reviewed segments" in page
    assert (report["acceptance"]["rate"], report["facets"][0]["precision"]) == (None, None)


def test_acceptance_excludes_manually_added_terms(archivist):
    rejected_term, added_term = make_term("Weather"), make_term("Threshing")
    for index, segment in enumerate(make_recording(*["Words"] * 21).segments.all()[:20]):
        make_assignment(segment, rejected_term, "rejected" if index < 6 else "confirmed", 0.5)
        make_assignment(segment, added_term)
    assert "7 of 10 suggestions were accepted" in make_client(archivist).get("/quality/").text
    report = make_client(archivist).get("/api/v1/quality/").json()
    assert report["most_rejected"] == [
        {"uri": rejected_term.uri, "label": "Weather", "rejected": 6, "decided": 20}
    ]
    assert report["coverage"] == {
        "segments": 21,
        "with_terms": 20,
        "with_confirmed": 20,
        "reviewed": 0,
        "terms": 2,
        "terms_confirmed": 2,
    }


def test_learning_curve_increases_and_measure_job_adds_points(corpus, archivist):
    corpus.add_recordings(20)

    def get_curve():
        return make_client(archivist).get("/api/v1/quality/").json()["facets"][0]["curve"]

    run_job("train")
    untrained, trained = get_curve()
    assert (untrained["learned"], trained["learned"], trained["segments"]) == (0, 48, 12)
    assert untrained["mean"] < trained["low"] <= trained["mean"] <= trained["high"]
    run_job("measure")
    assert [point["learned"] for point in get_curve()] == [0, 6, 12, 24, 48]
    assert make_client(archivist).get("/quality/").text.count("<circle") == 5


def test_coverage_excludes_rejected_and_barred_terms(archivist):
    wheat, barred = make_term("Wheat"), make_term("Family", barred=True)
    first, second, third = make_recording("One", "Two", "Three").segments.all()
    make_assignment(first, wheat, "rejected")
    make_assignment(second, barred, "suggested")
    make_assignment(third, barred, "suggested"), make_assignment(third, wheat, "suggested")
    assert make_client(archivist).get("/api/v1/quality/").json()["coverage"]["with_terms"] == 1
