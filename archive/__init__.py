"""Earmark, an archive for oral history and broadcast news."""
