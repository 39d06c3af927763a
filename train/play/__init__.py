"""Games for people: playing one in the terminal, and showing one that was played."""
