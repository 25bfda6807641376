"""scikit-learn estimators: thin shells over `lawsmith.jobs`."""
