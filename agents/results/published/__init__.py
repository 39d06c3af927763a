"""The built-in agents' results on test deals, each file from `trigon eval --save`."""
