"""Topic detection and tracking: segmentation, detection, tracking and their scoring."""
