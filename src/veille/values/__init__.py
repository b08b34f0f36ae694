"""Values that are read from a source, and the conditions on them that decide when it is reported."""
