"""What the tests of the page watchers' importers share."""

import shutil
from pathlib import Path

WRITTEN = Path(__file__).parents[1] / "admin/importers/written"
THEIR_HOST = "127.0.0.1:18765"  # where the pages were when the programs wrote their files
NOTICES = (
    "<html><head><title>Harbour notices</title></head><body><div id=notices><h1>Notices</h1>"
    "<p>The café on pier 2 opens at nine.</p><p>Visitors so far: 4112</p>"
    "<p class=promo>Buy a season ticket.</p></div><div id=weather>Wind from the west.</div></body></html>"
)
SECRETS = ("invented-password", "invented-bearer-token", "invented-cookie", "invented-access-token")


def copy_of(name, folder, site):
    """What a program wrote, with its addresses turned to `site`."""
    copy = Path(shutil.copytree(WRITTEN / name, folder / name))
    for file in (*copy.rglob("*.json"), *copy.rglob("*.yaml")):
        file.write_text(file.read_text().replace(THEIR_HOST, f"127.0.0.1:{site.port}"))
        file.chmod(0o644)
    return copy


def by_name(done):
    return {each.job.name: each.job for each in done.jobs}


def left(done):
    return "\n".join(f"{each.what}: {each.reason}" for each in done.not_carried)


def state_of(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


def settings_of(job, names):
    return {name: getattr(job.spec, name) for name in names}
