"""Project configuration: settings, root URLs, the command line, the server process and backups."""
