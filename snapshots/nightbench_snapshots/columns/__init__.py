"""From cases and their properties to a snapshot's columns, and back."""
