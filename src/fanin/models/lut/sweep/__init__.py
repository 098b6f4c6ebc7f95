"""Many training runs: accuracy against area, over budgets and seeds."""
