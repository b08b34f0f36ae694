"""Get a source's bytes: over HTTP, through a browser, or from a script."""
