"""Stored runs in their order, and the reports that the verdict engine gives them."""
