"""Deleting runs, files, branches and projects, with every copy of what they held."""
