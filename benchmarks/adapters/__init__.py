"""One module for each system. Each runs in its own process, and answers jobs from `benchmarks.runner`."""
