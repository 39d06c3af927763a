"""One score over the eight tasks, and the published scores to set it beside."""
