"""Bringing a dense network or trees from elsewhere under fan-in limits, or into hardware."""
