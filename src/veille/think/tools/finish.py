"""`finish_job`: a model may end its own job. The tool changes a draft, which commit applies."""

from dataclasses import dataclass

from veille.jobs.spec import JobSpec
from veille.think.tools.grants import granted_names
from veille.think.tools.kinds import Tool


@dataclass
class FinishDraft:
    reason: str | None = None  # None until the model has asked


def finish_tools(spec: JobSpec, draft: FinishDraft) -> list[Tool]:
    def finish_job(reason: str) -> str:
        """End this job for good, once its purpose is served. Give the reader the reason in one sentence."""
        draft.reason = reason
        return "The job ends after this run. Now write its last report."

    return [finish_job] if "finish" in granted_names(spec) else []
