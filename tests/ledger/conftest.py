import pytest


@pytest.fixture
def run(veille, model, clock):
    """Run the one job, which is made with the first call's options, on these replies."""

    def run(*replies, **options):
        job = next(iter(veille.jobs.list()), None) or veille.jobs.create(
            "every 1d", "News?", continuity=True, fetch="any", **options
        )
        clock.skip(minutes=1)
        model.script(*replies)
        return veille.runs.now(job.id)

    return run
