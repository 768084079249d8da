from archive.formats.documents import StoryDocument
from archive.news.models import Story, Topic, TopicChange
from archive.news.services import stories, subscriptions, topics
from tests.authorization.routes.route import ANONYMOUS, Route


def create_topic(route_fixtures):
    topic = Topic.objects.create(key=str(Topic.objects.count()))
    documents = [StoryDocument(f"{topic.key}-{index}", "The river rose.") for index in range(2)]
    [recording] = stories.store_stories(
        documents, collection=route_fixtures.recording.collection, access="public"
    )
    recording.stories.update(topic=topic)
    return topic


def create_topic_args(route_fixtures):
    return [create_topic(route_fixtures).pk]


def build_story_data(route_fixtures):
    return {"stories": [(Story.objects.first() or create_topic(route_fixtures).stories.first()).pk]}


def create_subscription(route_fixtures):
    return subscriptions.create_subscription(
        route_fixtures.user or route_fixtures.admin, build_story_data(route_fixtures)["stories"]
    )


def create_subscription_args(route_fixtures):
    return [create_subscription(route_fixtures).pk]


def build_judgement_data(route_fixtures):
    return {"story": Story.objects.last().pk, "on_topic": True}


def build_title_data(route_fixtures):
    return {"title": "The flood"}


def create_removal(route_fixtures):
    source = create_topic(route_fixtures)
    topics.remove_stories(source, [source.stories.first().pk])
    return [TopicChange.objects.first().pk]


def create_unassigned_story(route_fixtures):
    return {"stories": [TopicChange.objects.get(pk=create_removal(route_fixtures)[0]).stories.get().pk]}


ROUTES = [
    *(Route(name, "archivist") for name in ("topic-changes", "api:topic-changes")),
    *(
        Route(name, "archivist", "post", create_removal)
        for name in ("topic-change-undo", "api:topic-change-undo")
    ),
    Route("api:topic-add", "archivist", "post", create_topic_args, create_unassigned_story),
    *(Route(name, ANONYMOUS) for name in ("topics", "api:topics", "api:stories")),
    *(Route(name, ANONYMOUS, args=create_topic_args) for name in ("topic", "api:topic")),
    Route(
        "story-of",
        ANONYMOUS,
        args=lambda route_fixtures: [create_topic(route_fixtures).stories.first().segment_id],
        status=302,
    ),
    Route("feed", ANONYMOUS, args=lambda route_fixtures: [create_subscription(route_fixtures).feed_key]),
    Route("topic-change", "archivist", "post", create_topic_args, build_title_data),
    Route("api:topic", "archivist", "patch", create_topic_args, build_title_data),
    Route(
        "api:topic-merge",
        "archivist",
        "post",
        create_topic_args,
        lambda route_fixtures: {"into": create_topic(route_fixtures).pk},
    ),
    *(
        Route(name, "archivist", "post", create_topic_args, build_story_data)
        for name in ("api:topic-split", "api:topic-remove")
    ),
    *(Route(name, "searcher") for name in ("follows", "api:follows")),
    *(Route(name, "searcher", "post", data=build_story_data) for name in ("follows", "api:follows")),
    *(Route(name, "searcher", args=create_subscription_args) for name in ("follow", "api:follow")),
    *(
        Route(name, "searcher", "post", create_subscription_args, build_judgement_data)
        for name in ("follow", "api:follow-judge")
    ),
    Route(
        "api:follow",
        "searcher",
        "patch",
        create_subscription_args,
        lambda route_fixtures: {"title": "Floods"},
    ),
    Route("api:follow", "searcher", "delete", create_subscription_args),
]
