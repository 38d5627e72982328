"""Findings across runs, and what people and investigations have said of them."""
