from django.urls import reverse

from archive.jobs import services as jobs_services
from archive.jobs.models import Schedule
from tests.support.factories import make_client, make_recording


def test_job_pages_show_collection_name(admin):
    job = jobs_services.start_job("segment", collection=make_recording("Words.").collection_id)
    for url in ("/jobs/", job.get_absolute_url()):
        assert "the collection Open collection" in make_client(admin).get(url).text


def test_schedule_shows_time_zone_and_keeps_invalid_input(admin, settings):
    settings.TIME_ZONE = "America/Chicago"
    client, data = make_client(admin), {"kind": "segment", "hours": 0, "next_run_at": "2030-01-01T03:00"}
    page = client.post(reverse("schedule"), data, format="multipart").text
    assert "Next run (America/Chicago)" in page
    assert 'value="2030-01-01T03:00"' in page
    assert not Schedule.objects.exists()
    page = client.post(reverse("schedule"), data | {"hours": 24}, format="multipart", follow=True).text
    assert "1 Jan 2030, 03:00 CST" in page
