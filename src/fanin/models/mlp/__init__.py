"""Layered networks of real-valued units."""
