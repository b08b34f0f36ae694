import pytest

from veille.net import Http


@pytest.fixture
async def http(home):
    http = Http()
    yield http
    await http.close()
