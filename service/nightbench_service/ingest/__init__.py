"""From an upload to a stored run."""
