"""What every kind of model is trained from and handed over through: rows, files, estimators."""
