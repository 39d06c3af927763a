"""One file a row of the published table, as `trigon score --save` writes it."""
