"""A test that asks for `release` runs once for each folder that `scripts/pin-release` has made."""

from pathlib import Path

import pytest

RELEASES = sorted(folder for folder in (Path(__file__).parent / "pinned").iterdir() if folder.is_dir())


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param
