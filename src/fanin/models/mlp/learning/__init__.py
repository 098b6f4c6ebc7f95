"""Learning rules and initialisers, the one loop that runs them, and the network estimators."""
