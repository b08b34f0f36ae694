"""Find jobs by a few typed words."""

from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from veille.jobs.spec import JobSpec
from veille.masking.redact import redact_spec
from veille.records import Job
from veille.util.text import fold

MIN_ID_CHARS = 8  # a shorter word, such as "cafe" or "2024", may be in an id by chance


def best_first(jobs: Iterable[Job], query: str) -> list[Job]:
    """The jobs that hold every word. Those that hold them in their name come first."""
    words = fold(query).split()
    found = [job for job in jobs if _is_id(job, words) or _holds(job, words)]
    return sorted(found, key=lambda job: _rank(fold(job.name), words))


def _is_id(job: Job, words: Sequence[str]) -> bool:
    return len(words) == 1 and len(words[0]) >= MIN_ID_CHARS and job.id.startswith(words[0])


def _holds(job: Job, words: Sequence[str]) -> bool:
    # A search must not reveal a masked token, and masking is too slow to do for every job.
    return _spec_holds(job.spec, words) and _spec_holds(redact_spec(job.spec), words)


def _spec_holds(spec: JobSpec, words: Sequence[str]) -> bool:
    places = (f"{each.name} {unquote(each.address)}" for each in spec.sources)
    text = fold(" ".join([spec.name, spec.prompt or "", *places]))
    return all(word in text for word in words)


def _rank(name: str, words: Sequence[str]) -> tuple[bool, int, int, str]:
    parts = name.split()
    absent = sum(word not in name for word in words)
    inside_a_word = sum(not any(part.startswith(word) for part in parts) for word in words)
    return parts != list(words), absent, inside_a_word, name
