"""The machine that measures: its cards, their fitness for a run, and their ceilings."""
