"""Tree ensembles of XGBoost, LightGBM and scikit-learn, as circuits with the same answers."""
