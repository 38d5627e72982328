"""From bytes and text to values, whatever the format."""
