"""Networks of look-up tables."""
