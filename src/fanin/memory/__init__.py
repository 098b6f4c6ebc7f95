"""Associative memories: store words, and recall one from a damaged or partial probe."""
