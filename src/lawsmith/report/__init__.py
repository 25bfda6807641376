"""Results for people: summaries, plots and the page."""
