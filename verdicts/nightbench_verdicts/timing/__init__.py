"""Readings against their history, by one model: log time = the case's level + the run's effect + noise.

`noise` says how much a case varies, `shifts` what the run did, `steps` whether the level moved, `controls` whether the
machine moved it, and `record` whether one reading is enough to say so. Every constant is in `parameters`.
"""
