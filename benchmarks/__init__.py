"""Suites of laws, one judge, and adapters for Lawsmith and its peers. See README.md."""
