"""What every kind of model shares: jobs, estimators and their arguments."""
