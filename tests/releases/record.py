"""Record the importable veille. `scripts/pin-release` runs this with a release's source and a new folder."""

import json
import os
import sys
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

import veille
from tests.releases import names
from tests.releases.servers import http_client, mcp_client
from tests.support.model import ScriptedModel


@contextmanager
def scratch_home(**variables):
    """An empty home and a scripted model, and none of the settings or keys of whoever records."""
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH")}
    with tempfile.TemporaryDirectory() as folder, chdir(folder), ScriptedModel() as model:
        home = Path(folder, "home")
        ours = {"HOME": folder, "VEILLE_HOME": str(home), "VEILLE_TIMEZONE": "UTC", "VEILLE_FETCH_TRIES": "1"}
        ours |= {"VEILLE_BASE_URL": model.url, "VEILLE_MODEL": "scripted", "VEILLE_MODEL_RETRIES": "0"}
        with patch.dict(os.environ, kept | ours | variables, clear=True):
            yield home, model


def write_surface(path, surface):
    """One line for each part, so that the file can be read and searched."""
    things = []
    for thing, parts in sorted(surface.items()):
        lines = [f"\n  {json.dumps(name)}: {json.dumps(facts)}" for name, facts in parts.items()]
        things.append(f"{json.dumps(thing)}: {{{','.join(lines)}}}")
    path.write_text("{\n" + ",\n".join(things) + "\n}\n")


def record_names(source, folder):
    methods = names.documented_methods((source / "docs/python.md").read_text())
    with scratch_home():
        python = names.python_names(methods)
        assert set(methods) <= set(python), "docs/python.md lists a method that does not exist"
        write_surface(folder / "python.json", python)
        write_surface(folder / "commands.json", names.commands())
        with http_client() as client:
            write_surface(folder / "routes.json", names.routes(client.get("/openapi.json").json()))
        with mcp_client() as ask:
            write_surface(folder / "tools.json", names.tools(ask("tools/list")["tools"]))


def main(source, folder):
    assert Path(veille.__file__).is_relative_to(source), f"{veille.__file__} is not the release"
    record_names(source, folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
