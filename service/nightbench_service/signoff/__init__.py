"""Whether a commit may be released."""
