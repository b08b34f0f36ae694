"""The pages that a person sees: Jinja templates over the public API, with no build step."""

from fastapi import APIRouter

from veille.doors.web.pages import (
    editing,
    feedback,
    follow_ups,
    front,
    health,
    hooks,
    inbox,
    jobs,
    memory,
    passed_over,
    pointing,
    proposals,
    reading,
    running,
    setup,
    source,
    sources,
    starts,
    trash,
    usage,
)

router = APIRouter(include_in_schema=False)
# `editing` comes first, so that /jobs/new is not taken for a job called "new".
for _part in (
    editing,
    feedback,
    inbox,
    follow_ups,
    front,
    health,
    hooks,
    jobs,
    memory,
    passed_over,
    pointing,
    reading,
    proposals,
    running,
    setup,
    source,
    sources,
    starts,
    trash,
    usage,
):
    router.include_router(_part.router)
