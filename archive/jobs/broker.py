"""Kombu's filesystem transport, with a fix for a race condition that crashes workers."""

from json import JSONDecodeError
from queue import Empty
from typing import Any

from kombu.transport import filesystem


class Channel(filesystem.Channel):
    def _get(self, queue: str, timeout: float | None = None) -> Any:
        """Discard a message file that Kombu reads before it is written. Messages are only notifications."""
        try:
            return super()._get(queue)
        except JSONDecodeError:
            raise Empty from None


class Transport(filesystem.Transport):
    Channel = Channel
