"""Plumbing that every layer uses: errors, limits, threads, progress and safe files."""
