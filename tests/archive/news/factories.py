"""Topics for tests, created without the detector."""

from archive.formats.documents import StoryDocument
from archive.news.models import Topic
from archive.news.services import stories
from archive.recordings.models import Collection


def store_stories(documents):
    collection = Collection.objects.get_or_create(name="News")[0]
    [recording] = stories.store_stories(documents, collection=collection, access="public")
    return recording


def create_topic(title):
    """Return a topic of three public stories."""
    documents = [
        StoryDocument(f"{title}-{index}", f"The {title} went on.", f"{title} report {index}", "1998-03-02")
        for index in range(3)
    ]
    topic = Topic.objects.create(key=title, title=title)
    store_stories(documents).stories.update(topic=topic)
    return topic
