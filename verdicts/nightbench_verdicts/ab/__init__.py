"""Judges an A/B: two revisions measured in turn on one card.

While it runs, `tally` says which cases need another round. Afterwards, `report` turns its result into a report.
Both decide by the rules in `intervals`, with the thresholds from `thresholds`.
"""
