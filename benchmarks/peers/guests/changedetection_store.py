# mypy: disable-error-code="import-not-found"
"""`changedetection_store.py FOLDER URL...`, in that peer's environment: a store with only these watches."""

import sys

from changedetectionio import __version__
from changedetectionio.store import ChangeDetectionStore

store = ChangeDetectionStore(sys.argv[1], include_default_watches=False, version_tag=__version__)
for url in sys.argv[2:]:
    store.add_watch(url)
