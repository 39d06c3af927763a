"""What a player is shown of a position: compact bytes, planes or text."""
