"""Keep the user's settings out of the demo, but for their model if they ask for it."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from veille.demo.server import HOST
from veille.errors import StoreError
from veille.jobs.spec import JobSpec
from veille.net.proxies import read_proxies
from veille.settings import Home
from veille.think.providers import CUSTOM, choose_model


def own_model_variables() -> dict[str, str]:
    """The variables that call the user's model. Their home is read, and is not made if it is missing."""
    model = choose_model(JobSpec(schedule="never"), Home().settings())
    variables = {
        "VEILLE_MODEL": model.name if model.provider == CUSTOM else model.label,
        "VEILLE_REASONING_EFFORT": model.effort,
        model.variable("BASE_URL"): model.base_url,
        model.variable("API_KEY"): model.key,
    }
    return {name: value for name, value in variables.items() if value}


@contextmanager
def throwaway_home(variables: Mapping[str, str]) -> Iterator[Path]:
    """A new home, and this process's environment with `variables` in place of the user's settings.

    A home of its own is not enough: VEILLE_DATABASE_URL would still lead to the user's store, and
    VEILLE_HEARTBEAT_URL would tell their monitor that all is well.
    """
    try:
        folder = tempfile.TemporaryDirectory(prefix="veille-demo-")
    except OSError as error:
        raise StoreError(f"Cannot make a home for the demo: {error.strerror}", "Check TMPDIR.") from error
    before = dict(os.environ)
    direct = ",".join([*read_proxies().exceptions, HOST])
    with folder as home:
        try:
            for name in before:
                if name.startswith("VEILLE_"):
                    del os.environ[name]
            os.environ.update(variables, VEILLE_HOME=home, no_proxy=direct, NO_PROXY=direct)
            yield Path(home)
        finally:
            os.environ.clear()
            os.environ.update(before)
