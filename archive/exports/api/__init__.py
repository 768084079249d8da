"""REST API for exports."""
