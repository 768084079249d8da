"""Timecodes, and conversion between times and word indexes."""
