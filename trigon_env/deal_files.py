"""A released path. Use `trigon_env.read_deals`."""

from trigon_env.formats.deal_files import read_deals as read_deals
