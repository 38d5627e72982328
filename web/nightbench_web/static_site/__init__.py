"""A static copy of a project's main pages."""
