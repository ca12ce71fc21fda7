"""A copy of the whole store in one file, which either database can load. docs/backup.md has the format."""
