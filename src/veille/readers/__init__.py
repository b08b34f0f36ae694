"""Read a source's bytes into items. `formats` picks the reader."""
