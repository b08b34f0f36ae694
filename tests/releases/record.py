"""Record the importable veille. `scripts/pin-release` runs this with a release's source and a new folder."""

import gzip
import json
import os
import socket
import subprocess
import sys
import tarfile
import tempfile
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit
from uuid import uuid4

import psycopg

import veille
from tests.releases import names, story, tour
from tests.releases.servers import http_client, mcp_client
from tests.support.model import ScriptedModel
from tests.support.site import Site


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
    methods += names.documented_readers((source / "docs/importing.md").read_text())
    with scratch_home():
        python = names.python_names(methods)
        assert set(methods) <= set(python), "docs/python.md lists a method that does not exist"
        write_surface(folder / "python.json", python)
        write_surface(folder / "commands.json", names.commands())
        with http_client() as client:
            write_surface(folder / "routes.json", names.routes(client.get("/openapi.json").json()))
        with mcp_client() as ask:
            write_surface(folder / "tools.json", names.tools(ask("tools/list")["tools"]))


def record_answers(folder):
    for door, answers in tour.TOURS.items():
        with scratch_home() as (_, model), Site() as site:
            write_surface(folder / f"{door}-answers.json", answers(site, model))
    with empty_database() as url, scratch_home():
        write_surface(folder / "copy-answers.json", tour.copy_answers(url))


def record_home(folder, url=None):
    """Write an archive of `home/`, `recorded.json` and, for PostgreSQL, `dump.sql`."""
    variables = {"VEILLE_DATABASE_URL": url} if url else {}
    with scratch_home(**variables) as (home, model), Site(story.PORT) as site:
        with veille.Veille() as opened:
            recorded = story.Story(opened, home, site, model).play()
            recorded["listed"] = story.listing(opened, home)
            if not url:
                opened.backups.create(folder / "backup.tar.gz")
        Path("recorded.json").write_text(json.dumps(recorded, indent=1))
        if url:
            Path("dump.sql").write_text(
                dump(url).replace(story.name_of(home), story.ANY_HOME), encoding="utf-8"
            )
        with tarfile.open(folder / f"{'postgres' if url else 'sqlite'}.tar.gz", "w:gz") as archive:
            for path in sorted(Path().iterdir()):
                archive.add(path, filter=without_owner)
        refuse_traces(folder, str(home.parent), str(Path(veille.__file__).parent), socket.gethostname())


def without_owner(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def dump(url):
    """The database as plain SQL, without the lines that only psql or a newer server would take."""
    command = ["pg_dump", "--inserts", "--no-owner", "--no-privileges", "--encoding", "UTF8", url]
    lines = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.decode().split("\n")
    unportable = ("\\restrict ", "\\unrestrict ", "SET transaction_timeout ")
    return "\n".join(line for line in lines if not line.startswith(unportable))


def refuse_traces(folder, *traces):
    for archive in folder.glob("*.tar.gz"):
        content = gzip.decompress(archive.read_bytes())
        # A very short host name would be found by chance.
        found = [trace for trace in traces if len(trace) > 7 and trace.encode() in content]
        assert not found, f"{archive.name} would tell of this machine: {found}"


@contextmanager
def empty_database():
    server, name = os.environ["VEILLE_TEST_DATABASE_URL"], f"veille_test_{uuid4().hex[:12]}"
    with psycopg.connect(server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING 'UTF8'")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


def main(source, folder):
    assert Path(veille.__file__).is_relative_to(source), f"{veille.__file__} is not the release"
    record_names(source, folder)
    record_answers(folder)
    record_home(folder)
    with empty_database() as url:
        record_home(folder, url)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
