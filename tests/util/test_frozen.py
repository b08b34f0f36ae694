import dataclasses
from datetime import UTC, datetime

from veille.jobs.source_list import SourceEntry
from veille.jobs.spec import JobSpec
from veille.records import Job
from veille.util import frozen

NOW = datetime(2027, 1, 1, tzinfo=UTC)
SPEC = {"name": "Tea", "sources": (SourceEntry("url", "https://example.org/"),)}
JOB = {"anchor": NOW, "id": "a", "spec": JobSpec(**SPEC), "created_at": NOW}


def test_a_built_record_is_what_its_class_would_make():
    assert vars(frozen.build(JobSpec, SPEC)) == vars(JobSpec(**SPEC))
    assert list(vars(frozen.build(Job, JOB)).items()) == list(vars(Job(**JOB)).items())


def test_built_records_share_no_default_that_can_change():
    assert frozen.build(Job, JOB).unreadable is not frozen.build(Job, JOB).unreadable


def test_a_copy_agrees_with_the_standard_library():
    spec = JobSpec(**SPEC)
    assert frozen.replace(spec, sources=()) == dataclasses.replace(spec, sources=())
    assert spec == JobSpec(**SPEC)
