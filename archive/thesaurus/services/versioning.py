"""Locking and cache invalidation. Every thesaurus write calls both inside its transaction."""

from archive.thesaurus.models import ThesaurusVersion


def lock_thesaurus() -> None:
    """Acquire the thesaurus write lock until the end of the transaction."""
    ThesaurusVersion.objects.select_for_update().get_or_create(pk=1)


def invalidate_snapshots() -> None:
    """Change the cache key, so that every process reloads its snapshot."""
    ThesaurusVersion.rotate_cache_key()
