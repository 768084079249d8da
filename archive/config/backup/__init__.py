"""Backups: one zip of every table and stored file, which restores on either database."""
