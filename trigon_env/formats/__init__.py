"""Deals and games as they are written down."""
