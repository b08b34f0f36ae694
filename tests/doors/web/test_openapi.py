"""Generated requests. With no scheduler and no route that runs or collects, nothing is fetched."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.support.web import BEARER
from veille.jobs.spec import OPTIONS

CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
QUICK = settings(
    max_examples=6,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)


@pytest.fixture
def document(api):
    return api.get("/openapi.json").json()


def test_the_document_is_valid_and_describes_every_setting(document):
    schemathesis.openapi.from_dict(document).validate()
    for name in ("Job", "JobSettings"):
        assert document["components"]["schemas"][name]["properties"].keys() >= OPTIONS.keys()


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
def test_generated_requests_get_the_documented_answers(api, document, veille, shell_job, mode):
    run = veille.runs.now(shell_job().id)
    veille.runs.now(shell_job("exit 1", name="broken").id)
    veille.notepads.set(run.job_id, "seen", "1")
    real = {"job": run.job_id, "run": run.id, "id": veille.incidents.list()[0].id, "key": "seen"}
    real["source"] = "1"
    real["number"] = 1
    real["finding"] = "0" * 16  # the job has none
    del document["paths"]["/api/jobs/{job}/run"]
    del document["paths"]["/api/jobs/{job}/collect"]  # it would fetch the addresses that were made up
    operations = [each.ok() for each in schemathesis.openapi.from_dict(document).get_all_operations()]
    # Deletions go last, and the job's after its note's, so that the others find something.
    operations.sort(key=lambda each: (each.method == "delete", -len(each.path)))

    def check(case, use_real):
        if use_real and case.path_parameters:
            case.path_parameters = {name: real[name] for name in case.path_parameters}
        case.call_and_validate(base_url=str(api.base_url), headers=BEARER, checks=CHECKS)

    for operation in operations:
        if mode.is_positive or operation.query or operation.body:
            QUICK(given(case=operation.as_strategy(generation_mode=mode), use_real=st.booleans())(check))()
    assert len(operations) > 20
    assert {each.job_id for each in veille.runs.list()} <= {run.job_id, veille.jobs.get("broken").id}
