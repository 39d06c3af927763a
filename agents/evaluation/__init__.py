"""Playing agents on the same deals, and saying what the counts show."""
