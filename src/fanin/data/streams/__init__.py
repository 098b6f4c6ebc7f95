"""Sounds, pictures and logs, as the frames of a stream."""
