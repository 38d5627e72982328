"""What readers ask of the stored history: reports, comparisons, gates, badges and digests."""
