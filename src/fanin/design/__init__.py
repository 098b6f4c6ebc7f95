"""The output folder: writing it, checking it, and its report."""
