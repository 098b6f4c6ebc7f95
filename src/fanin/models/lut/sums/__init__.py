"""Sums of input words with weights of ±2**k, for slanted boundaries and smooth functions."""
