"""The certificate authorities that veille trusts."""

import os
import ssl
from pathlib import Path


def has_authorities() -> bool:
    """Whether the system has any, or the user has named some. Python's installer for macOS sets up none."""
    paths = ssl.get_default_verify_paths()
    is_named = os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")
    return bool(is_named or paths.cafile or (paths.capath and any(Path(paths.capath).glob("*"))))


def tls_context() -> ssl.SSLContext:
    """Trusts those authorities, or else Mozilla's list."""
    context = ssl.create_default_context()
    if not has_authorities():
        import certifi

        context.load_verify_locations(certifi.where())
    return context
