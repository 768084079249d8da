"""Undo and conflicts of topic changes, through the API."""

import pytest

from archive.news.models import Story, Topic, TopicChange
from tests.archive.news.factories import create_topic
from tests.support.factories import make_client, run_job


@pytest.fixture
def api_client(archivist):
    return make_client(archivist)


@pytest.fixture
def topics(db):
    return [create_topic(title) for title in ("Flood", "Strike", "Election")]


def get_story_ids(topic):
    return list(topic.stories.order_by("pk").values_list("pk", flat=True))


def get_state():
    return dict(Story.objects.values_list("pk", "topic")), dict(
        Topic.objects.values_list("pk", "merged_into")
    )


def post_change(api_client, topic, action, **fields):
    response = api_client.post(f"/api/v1/topics/{topic.pk}/{action}/", fields)
    assert response.status_code < 300, response.json()
    return api_client.get(f"/api/v1/topic-changes/?topic={topic.pk}").json()["results"][0]["id"]


def post_undo(api_client, change_id):
    return api_client.post(f"/api/v1/topic-changes/{change_id}/undo/")


def test_undo_in_reverse_order_restores_each_state(api_client, topics):
    flood, strike, election = topics
    story_ids, history = get_story_ids(flood)[:1], []
    for topic, action, fields in [
        (flood, "remove", {"stories": story_ids}),
        (strike, "add", {"stories": story_ids}),
        (flood, "merge", {"into": strike.pk}),
        (strike, "merge", {"into": election.pk}),
    ]:
        history.append((get_state(), post_change(api_client, topic, action, **fields)))
    for expected_state, change_id in reversed(history):
        assert get_state() != expected_state
        assert post_undo(api_client, change_id).status_code == 200
        assert get_state() == expected_state
    assert post_undo(api_client, history[0][1]).status_code == 409


def test_undone_split_redirects_new_topic(api_client, topics):
    story_ids = get_story_ids(topics[0])
    change_id = post_change(api_client, topics[0], "split", stories=story_ids[:1])
    new_topic_id = post_undo(api_client, change_id).json()["target"]
    assert get_story_ids(topics[0]) == story_ids
    assert api_client.get(f"/api/v1/topics/{new_topic_id}/").json()["id"] == topics[0].pk


def test_undo_names_blocking_change(api_client, topics):
    flood, strike, _ = topics
    story_ids = get_story_ids(flood)
    removal_id = post_change(api_client, flood, "remove", stories=story_ids[:1])
    merge_id = post_change(api_client, flood, "merge", into=strike.pk)
    split_id = post_change(api_client, strike, "split", stories=story_ids[1:2])
    expected_state = get_state()
    for change_id, blocking_id in [(removal_id, merge_id), (merge_id, split_id)]:
        response = post_undo(api_client, change_id)
        assert response.status_code == 409
        assert f"change {blocking_id} " in response.json()["detail"]
    assert get_state() == expected_state


def test_undone_merge_survives_detection(api_client, topics):
    Story.objects.update(is_settled=True, is_manually_assigned=True, has_pending_move=True)
    run_job("detect")
    expected_state = get_state()
    change_id = post_change(api_client, topics[0], "merge", into=topics[1].pk)
    run_job("detect")
    post_undo(api_client, change_id)
    assert run_job("detect").state == "done"
    assert get_state() == expected_state
    assert not Topic.objects.get(pk=topics[0].pk).is_retired


@pytest.mark.parametrize("action", ["rename", "merge", "split", "remove"])
@pytest.mark.parametrize("is_merged", [False, True])
def test_stale_write_conflicts(api_client, topics, action, is_merged):
    flood, strike, election = topics
    url = f"/api/v1/topics/{flood.pk}/"
    fields = {"title": "Stale", "into": election.pk, "stories": get_story_ids(flood)[:1]}
    if is_merged:
        post_change(api_client, flood, "merge", into=strike.pk)
    else:
        fields["revision"] = api_client.get(url).json()["revision"]
        assert api_client.patch(url, fields | {"title": "Fresh"}).json()["revision"] == fields["revision"] + 1
    expected_state = get_state()
    response = (
        api_client.patch(url, fields) if action == "rename" else api_client.post(f"{url}{action}/", fields)
    )
    assert response.status_code == 409
    assert get_state() == expected_state
    assert not Topic.objects.filter(title="Stale").exists()


def test_merge_into_changed_target_conflicts(api_client, topics):
    flood, strike, _ = topics
    api_client.patch(f"/api/v1/topics/{strike.pk}/", {"title": "Renamed"})
    response = api_client.post(f"/api/v1/topics/{flood.pk}/merge/", {"into": strike.pk, "into_revision": 0})
    assert response.status_code == 409


def test_adding_assigned_story_conflicts(api_client, topics):
    response = api_client.post(f"/api/v1/topics/{topics[0].pk}/add/", {"stories": get_story_ids(topics[1])})
    assert response.status_code == 409
    assert not TopicChange.objects.exists()
