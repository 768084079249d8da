"""Topic detection: groups a stream of stories by event, without predefined topics."""

from tdt.detection.detector import Detector, Placement, detect_topics

__all__ = ["Detector", "Placement", "detect_topics"]
