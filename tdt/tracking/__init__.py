"""Topic tracking: finds the later stories on a topic, given a few example stories."""

from tdt.tracking.stream import Match, track_topics
from tdt.tracking.tracker import Tracker

__all__ = ["Match", "Tracker", "track_topics"]
