"""Backup, restore, export, reindexing and retention."""
