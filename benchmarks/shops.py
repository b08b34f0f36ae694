"""How often are a shop's price and stock read rightly, refused, or wrong without a word?

FOLDER holds the pages and `pages.json`, loose or in one `.tar.xz`. That file is a list of records:

    {"file": "001.html", "url": "https://shop.example/kettle", "price": ["87.11"], "stock": "in stock"}

`price` lists every right answer, and is empty if the page shows none. A null is not scored. Each page is
served on loopback under the path and query of its `url`, and checked as `veille check URL` does. A choice
counts only if a second check, with its --value, reads the right price.

A third of the hosts, picked by a hash, are held out: tune rules with `--part tuning`.
"""

import argparse
import json
import re
import tarfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from benchmarks.rig import Rig, watching
from benchmarks.table import table
from veille.errors import VeilleError

FIRST_CHOICES = 3
RIGHT, REFUSED, WRONG = OUTCOMES = ("right", "refused", "silently wrong")
PARTS = ("tuning", "held-out")
_REFRESH = re.compile(rb"http-equiv(?=\s*=\s*[\"']?\s*refresh)", re.IGNORECASE)


class Page(NamedTuple):
    file: str
    url: str
    body: bytes
    prices: list[float] | None
    stock: str | None

    @property
    def part(self) -> str:
        host = (urlsplit(self.url).hostname or "").removeprefix("www.")
        return PARTS[zlib.crc32(host.encode()) % 3 == 0]


def load(folder: Path) -> list[Page]:
    if archive := next(folder.glob("*.tar.xz"), None):
        with tarfile.open(archive) as tar:
            files = {Path(each.name).name: file.read() for each in tar if (file := tar.extractfile(each))}
    else:
        files = {each.name: each.read_bytes() for each in folder.iterdir() if each.is_file()}
    return [
        Page(
            each["file"],
            each["url"],
            _REFRESH.sub(b"data-disarmed", files[each["file"]]),  # it would lead to the real shop
            each["price"] and [float(price) for price in each["price"]],
            each["stock"],
        )
        for each in json.loads(files["pages.json"])
    ]


def outcomes(rig: Rig, page: Page) -> Iterator[tuple[str, str]]:
    """What came of its price, of its stock and, if a price that it shows was refused, of the choices."""
    address = rig.serve(page.body, urlsplit(page.url)._replace(scheme="", netloc="", fragment="").geturl())
    read, choices = {}, []
    with suppress(VeilleError):
        found = rig.veille.monitors.check(address)
        read = {each.name: each.value for each in found.values}
        choices = [each.option for each in found.price_choices[:FIRST_CHOICES]]
    if page.prices is not None and "price" in read:
        is_right = read["price"] in page.prices if page.prices else read["price"] is None
        yield "price", RIGHT if is_right else WRONG
    elif page.prices is not None:
        yield "price", REFUSED
        if page.prices:
            yield (
                "choices",
                RIGHT if any(_price(rig, address, each) in page.prices for each in choices) else REFUSED,
            )
    if page.stock is not None and "stock" in read:
        yield "stock", RIGHT if (read["stock"] == "in stock") == (page.stock == "in stock") else WRONG
    elif page.stock is not None:
        yield "stock", REFUSED


def _price(rig: Rig, address: str, option: str) -> object:
    with suppress(VeilleError):
        return rig.veille.monitors.check(address, values=option).values[0].value
    return None


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--part", choices=PARTS)
    options = parser.parse_args(arguments)
    try:
        pages = [each for each in load(options.folder) if options.part in (None, each.part)]
    except (OSError, LookupError, TypeError, ValueError, tarfile.TarError) as error:
        parser.error(f"Cannot read {options.folder}: {error}. See --help for the format.")
    with watching("text/html; charset=utf-8") as rig:
        results = [(page, what, outcome) for page in pages for what, outcome in outcomes(rig, page)]
    rows = []
    for part in (options.part,) if options.part else (*PARTS, "all"):
        counts = Counter((what, outcome) for page, what, outcome in results if part in ("all", page.part))
        offered = f"{counts['choices', RIGHT]} of {counts['choices', RIGHT] + counts['choices', REFUSED]}"
        for what, last in (("price", offered), ("stock", "")):
            rows.append([f"{what}, {part}", *(str(counts[what, each]) for each in OUTCOMES), last])
    print(table(["Value", *map(str.capitalize, OUTCOMES), f"In the first {FIRST_CHOICES} choices"], rows))
    for page, what, outcome in results:
        if outcome == WRONG:
            print(f"Wrong {what}: {page.file}")


if __name__ == "__main__":
    main()
