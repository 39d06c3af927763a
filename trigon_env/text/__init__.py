"""Games as text: prompts, the reading of replies, and `AsText`."""
