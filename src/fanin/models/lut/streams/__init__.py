"""Table networks on streams: every table votes at every sample, and the votes are added up."""
