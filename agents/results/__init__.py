"""One record of each deal's outcome, its readers, and the statistics and tables made of it."""
