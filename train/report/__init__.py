"""The HTML page of `trigon report`."""
