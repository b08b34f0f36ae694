"""A masked address hides no more than it must, and can be told from its neighbours."""

from io import BytesIO

from tests.support.feeds import rss
from veille.changes.compare import ParsedSource
from veille.jobs.source import Source
from veille.masking.redact import address_masker, redact_target, source_label
from veille.sources.fetched import Fetched

BLOG = "http://4seasonsgardeningnotebook.blogs.test"
PRODUCTS = [f"https://shop.test/p/123e4567-e89b-12d3-a456-42661417400{n}" for n in (1, 2)]
KEY = "a1" * 12


def test_a_long_host_name_is_whole_in_a_source_and_its_links():
    source = Source(address=f"{BLOG}/feed")
    body = rss({"title": "Roses", "link": f"{BLOG}/roses"}).encode()
    assert ParsedSource(source, Fetched(body, url=source.url)).comparable.items[0].link == f"{BLOG}/roses"
    assert source_label(source) == f"{BLOG}/feed"


def test_a_targets_random_host_name_is_still_a_secret():
    assert redact_target(f"https://{KEY}.hooks.test/") == "https://***.hooks.test/"


def test_a_word_of_the_address_is_masked_outside_links():
    mask = address_masker(f"https://a.test/{KEY}/feed")
    assert (
        mask(f"Unknown {KEY}, see https://a.test/{KEY}/help") == f"Unknown ***, see https://a.test/{KEY}/help"
    )


def test_two_products_are_told_apart_as_sources_and_as_jobs(veille):
    both = veille.jobs.create("1h", sources=PRODUCTS)
    names = [each.name for each in veille.sources.list(both.id)]
    names += [veille.jobs.create("1h", monitor_url=url).name for url in PRODUCTS]

    assert len(set(names)) == 4
    assert all("shop.test/p/*** (" in name and "123e4567" not in name for name in names)


def test_a_tag_says_nothing_of_a_password():
    assert len({source_label(Source(address=f"https://me:{each}@a.test/{KEY}")) for each in "xy"}) == 1


def test_a_job_file_still_finds_a_job_whose_name_has_no_tag(veille):
    job = veille.jobs.create("1h", monitor_url=PRODUCTS[0], name="shop.test/p/***")
    veille.job_files.apply(BytesIO(f"jobs:\n- {{schedule: 1h, monitor_url: '{PRODUCTS[0]}'}}".encode()))
    assert [each.id for each in veille.jobs.list()] == [job.id]
