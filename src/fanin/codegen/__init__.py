"""Designs and models as source text."""
