"""A user's saved searches and saved passages."""

from django.db import models
from django.urls import reverse

from archive.accounts.models import User
from archive.recordings.models import Passage

DEFAULT_LIST_NAME = "My segments"


class SavedSearch(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="saved_searches")
    name = models.CharField(max_length=200)
    query = models.TextField(help_text="The search page's query string, such as `q=threshing&own=1`.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"{reverse('search')}?{self.query}"


class SavedPassage(Passage):
    """A word range in one of a user's lists. Its text is not stored, so later restrictions apply to it."""

    user = models.ForeignKey(User, models.CASCADE, related_name="saved_passages")
    list_name = models.CharField(max_length=200, default=DEFAULT_LIST_NAME)
    note = models.TextField(blank=True, max_length=10_000)
    revision = models.PositiveIntegerField(
        default=0, editable=False, help_text="Incremented when the note or the list changes."
    )

    def __str__(self) -> str:
        return f"passage {self.pk} in {self.list_name}"
