"""What is shipped: the wheel, the lock, and the scripts that install from it."""

import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", folder]
    subprocess.run(build, cwd=ROOT, check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as archive:
        yield archive


def test_the_wheel_holds_the_migrations_and_the_type_marker(wheel):
    migrations = {path.relative_to(ROOT / "src").as_posix() for path in (ROOT / "src").rglob("*.sql")}
    assert migrations
    assert migrations | {"veille/py.typed"} <= set(wheel.namelist())


def test_the_wheel_holds_the_compiled_catalogue(wheel):
    assert "veille/util/locale/fr/LC_MESSAGES/veille.mo" in wheel.namelist()


def test_the_wheel_holds_the_licence_and_nothing_but_the_package(wheel):
    outside = [name for name in wheel.namelist() if not name.startswith("veille/")]
    assert all(".dist-info/" in name for name in outside)
    assert any(name.endswith("/LICENSE") for name in outside)


def test_the_lock_pins_every_dependency_by_version_alone():
    lines = (ROOT / "requirements.lock").read_text().splitlines()
    locked = [Requirement(line) for line in lines if not line.lstrip().startswith("#")]
    assert all(str(each.specifier).startswith("==") for each in locked)
    pins = {each.name: str(each.specifier).removeprefix("==") for each in locked}

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            if wanted.name != project["name"]:
                pin = pins.get(canonicalize_name(wanted.name))
                assert pin, f"{wanted} is not locked: run scripts/lock"
                assert pin in wanted.specifier, f"{wanted} is locked at {pin}: run scripts/lock"


def test_run_explains_that_python_is_too_old(tmp_path):
    checkout = tmp_path / "a checkout"
    (checkout / "scripts").mkdir(parents=True)
    for name in ("run", "scripts/venv.sh"):
        (checkout / name).write_bytes((ROOT / name).read_bytes())
    old = tmp_path / "python"
    old.write_text('#!/bin/sh\n[ "$1" = --version ] && echo "Python 3.9.2"\n')
    old.chmod(0o755)

    result = subprocess.run(
        ["sh", checkout / "run", "list"],
        env=os.environ | {"PYTHON": str(old)},
        capture_output=True,
        text=True,
    )

    assert result.returncode == 1
    assert result.stdout == ""
    assert "needs Python 3.11 or newer" in result.stderr
    assert "3.9.2" in result.stderr
    assert not (checkout / ".venv").exists()
