"""Finds the boundaries of news stories and interview segments."""

from tdt.segmentation.segmenter import METHODS, Segmenter
from tdt.segmentation.stories import mark_stories, split_asides
from tdt.segmentation.transcripts import Deferral, Example, SegmentationError, Transcript, Unit

__all__ = [
    "METHODS",
    "Deferral",
    "Example",
    "SegmentationError",
    "Segmenter",
    "Transcript",
    "Unit",
    "mark_stories",
    "split_asides",
]
