"""`Veille().carry_over`: add what was read from another program's files to this one."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from veille.admin.env_file import with_values
from veille.admin.importers import history, home_files
from veille.admin.importers.jobs import JobConverter
from veille.admin.importers.variables import missing_variables
from veille.editing.validation import setting_warnings
from veille.errors import InvalidError, NotFoundError, VeilleError
from veille.masking.redact import redact
from veille.memory.files import join_entries
from veille.memory.keeper import MemoryKeeper
from veille.records import Job
from veille.records.imports import Bundle, ForeignJob, Imported, ImportedJob, Omission
from veille.records.memory import FILE_NAMES
from veille.runtime.session import Session
from veille.settings import Settings, read_file, write_file
from veille.store import imports, jobs, trash
from veille.think.skills import load_skill


def carry_over(session: Session, bundle: Bundle, *, dry_run: bool) -> Imported:
    home = Path(os.path.realpath(session.home.path))
    if home.is_relative_to(bundle.source):  # the import would write into what it reads
        raise InvalidError(
            f"{bundle.source} and veille's home overlap", "Point VEILLE_HOME to another folder."
        )
    if not dry_run:
        return _Importer(session, bundle, None).run()
    # A dry run does the same work, so it gives the same answer; only it keeps nothing.
    with tempfile.TemporaryDirectory() as scratch, session.db.rehearsal():
        return _Importer(session, bundle, Path(scratch)).run()


class _Importer:
    """Imports each thing only once, so a second import does not undo what was changed or removed here."""

    def __init__(self, session: Session, bundle: Bundle, scratch: Path | None) -> None:
        self._home, self._db, self._now = session.home, session.db, session.now()
        self._bundle, self._scratch = bundle, scratch
        self._omissions = list(bundle.omissions)
        self._warnings: list[str] = []

    def run(self) -> Imported:
        settings = self._home.settings()
        variables = self._variables(settings)
        files = self._files()
        memories = self._memories()
        # To mask with: the source's secrets count too, also those that stay behind.
        known = replace(settings, dotenv={**self._bundle.variables, **settings.dotenv, **variables})
        arrived = self._jobs(replace(settings, dotenv={**settings.dotenv, **variables}), known)
        return Imported(
            source=str(self._bundle.source),
            dry_run=self._scratch is not None,
            jobs=tuple(arrived),
            files=tuple(files),
            memories=memories,
            variables=tuple(variables),
            not_carried=tuple(
                Omission(redact(each.what, known), redact(each.reason.rstrip("."), known))
                for each in self._omissions
            ),
            warnings=tuple(self._warnings),
        )

    @contextmanager
    def _or_omit(self, what: str) -> Iterator[None]:
        try:
            yield
        except VeilleError as error:
            self._omissions.append(Omission(what, str(error)))

    def _variables(self, settings: Settings) -> dict[str, str]:
        missing, omissions = missing_variables(self._bundle, settings)
        self._omissions += omissions
        with self._or_omit(".env"), self._db.transaction():
            new = {name: value for name, value in missing.items() if imports.add(self._db, "variable", name)}
            if new:
                path = home_files.path_in_home(self._home.path, ".env")
                if not self._scratch:
                    write_file(path, with_values(read_file(path), new))
            return new
        return {}

    def _files(self) -> list[str]:
        added = []
        for name, file in self._bundle.files.items():
            with self._or_omit(name):
                if not (
                    home_files.home_has_file(self._home.path, name, file)
                    or imports.has(self._db, "file", name)
                ):
                    path = home_files.path_in_home(self._home.path, name)
                    if not self._scratch:
                        write_file(path, file.data, file.mode)
                    elif path.name.lower() == "skill.md":
                        write_file(home_files.path_in_home(self._scratch, name), file.data, file.mode)
                    added.append(name)
        with self._db.transaction():
            for name in added:
                imports.add(self._db, "file", name)
        return added

    def _memories(self) -> int:
        keeper, added = MemoryKeeper(self._home, self._db), 0
        for name in FILE_NAMES.values():
            if Path(os.path.realpath(self._home.path / "memories" / name)).is_relative_to(
                self._bundle.source
            ):
                self._omissions.append(Omission("memories", f"veille's {name} is a link into the source"))
                return 0
        for name, data in self._bundle.memories.items():
            with self._or_omit(f"memories/{FILE_NAMES[name]}"):
                added += history.add_memory(self._db, keeper, name, data, self._now)
                if len(join_entries(entry.text for entry in keeper.entries(name))) > keeper.limit(name):
                    self._warnings.append(
                        f"{FILE_NAMES[name]} is over its limit. Every entry is kept, but no more can be"
                        f" added until you shorten it or raise {name}_limit in config.toml."
                    )
        if added and not self._scratch:
            with self._or_omit("memories"):
                keeper.sync(self._now)
        return added

    def _jobs(self, settings: Settings, known: Settings) -> list[ImportedJob]:
        notepads: dict[str, dict[str, str]] = {}
        with self._or_omit("cron/notepad.db"):
            notepads = imports.hermes_notepads(self._bundle.notepad_files)
        new = self._convert_new_jobs(settings)
        arrived = []
        for foreign in self._bundle.jobs:
            with self._or_omit(foreign.label), self._db.transaction():
                job = jobs.get(self._db, foreign.id)
                is_new = job is None and foreign.id in new
                if is_new:
                    jobs.insert(self._db, job := self._linked(new[foreign.id], foreign, new))
                if job:
                    imports.add(self._db, "job", job.id)
                    notepad = notepads.pop(foreign.foreign_id, {})
                    arrived.append(self._with_history(job, foreign, notepad, known, is_new=is_new))
        self._omissions += [Omission(f"the notepad of {each!r}", "Its job is not here") for each in notepads]
        added = [each.job for each in arrived if each.outcome == "added"]
        for job in added:
            self._warnings += (f"{job.name}: {warning}" for warning in setting_warnings(job.spec))
        if added and self._bundle.warning:
            self._warnings.append(self._bundle.warning)
        if any(job.spec.uses_model for job in added) and self._bundle.model_warning:
            self._warnings.append(self._bundle.model_warning)
        return arrived

    def _convert_new_jobs(self, settings: Settings) -> dict[str, Job]:
        new = {}
        for foreign in self._bundle.jobs:
            with self._or_omit(foreign.label):
                if jobs.get(self._db, foreign.id):
                    continue
                if trash.get(self._db, foreign.id):
                    raise NotFoundError(
                        "It was imported before, and removed here since",
                        f"Put it back with 'veille trash restore {foreign.id}'.",
                    )
                if imports.has(self._db, "job", foreign.id):
                    raise NotFoundError("It was imported before, and removed here since")
                converter = JobConverter(foreign, settings, self._now)
                new[foreign.id] = converter.job(self._find_skill)
                self._omissions += converter.omissions
        return new

    def _find_skill(self, name: str) -> None:
        try:
            load_skill(name, self._home.path)
        except NotFoundError:
            if not self._scratch:
                raise
            load_skill(name, self._scratch)

    def _linked(self, job: Job, foreign: ForeignJob, new: Mapping[str, Job]) -> Job:
        found = tuple(each for each in foreign.context_from if each in new or jobs.get(self._db, each))
        if found != foreign.context_from:
            self._omissions.append(
                Omission(f"{foreign.label}: context_from", "A job that it names is not here")
            )
        return replace(job, spec=replace(job.spec, context_from=found))

    def _with_history(
        self, job: Job, foreign: ForeignJob, notepad: Mapping[str, str], known: Settings, *, is_new: bool
    ) -> ImportedJob:
        notes, omissions = history.add_notes(self._db, foreign, notepad)
        self._omissions += omissions
        return ImportedJob(
            job=job,
            outcome="added" if is_new else "kept",
            notes=notes,
            reports=history.add_reports(self._db, foreign, known, self._now),
            baseline=history.add_baseline(self._db, job, foreign, known),
        )
