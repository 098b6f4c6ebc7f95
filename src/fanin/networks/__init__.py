"""Real-valued layered networks: their wiring, their file, and their fixed-point form."""
