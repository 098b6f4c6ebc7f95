"""Bringing a dense network from elsewhere under fan-in limits, or into hardware."""
