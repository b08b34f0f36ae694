"""The web door: the HTTP API and the page. `server` and `access` load without the web stack."""
