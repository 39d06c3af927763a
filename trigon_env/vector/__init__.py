"""The compiled vector environment, its kernels and its threads."""
