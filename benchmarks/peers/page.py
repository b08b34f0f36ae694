"""A page of 100 KB, made as a shop's or a newsroom's is: styles, scripts, menus, cards and a table."""

import json
import random
from functools import cache

from benchmarks.scale import WORDS

PAGE_BYTES = 100_000
_VOCABULARY = (*WORDS, "the", "of", "a", "for", "with", "is", "new", "our", "and", "delivery", "customers")


def page(number: str, nonce: str) -> bytes:
    """No two numbers give the same text. The nonce is in attributes only, so no reader would see it."""
    return _template().replace("@number@", number).replace("@nonce@", nonce).encode()


@cache
def _template() -> str:
    dice = random.Random(1)
    rules = "".join(f".c{n}{{margin:{n % 9}px;color:#{n * 7919:06x};display:flex}}" for n in range(250))
    state = json.dumps([{"id": n, "slug": _words(dice, 3), "tags": WORDS[: n % 5]} for n in range(160)])
    menu = "".join(
        f'<li class="menu-item c{n}"><a class="menu-link" href="/topics/{n}">{_words(dice, 2)}</a></li>'
        for n in range(50)
    )
    prices = "".join(
        f"<tr><td>{_words(dice, 2)}</td><td>Size {n}</td><td>${dice.randrange(900)}.50</td></tr>"
        for n in range(30)
    )
    text = (
        '<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Catalogue @number@</title>'
        f'<meta name="csrf-token" content="@nonce@"><style nonce="@nonce@">{rules}</style></head>\n<body>'
        f"<header><nav><ul>{menu}</ul></nav></header>\n<main><h1>Catalogue @number@</h1>"
        '<form action="/search"><input type="hidden" name="token" value="@nonce@"><input name="q"></form>\n'
    )
    end = (
        f"<table><tr><th>Part</th><th>Size</th><th>Price</th></tr>{prices}</table></main>\n"
        f'<footer><ul>{menu}</ul></footer><script nonce="@nonce@">window.state={state}</script></body></html>'
    )
    while len(text) + len(end) < PAGE_BYTES:
        text += _card(dice)
    return text + end


def _card(dice: random.Random) -> str:
    n = dice.randrange(100_000)
    return (
        f'<article class="card card--wide" data-id="{n}"><div class="card__media"><img loading="lazy" '
        f'src="/media/{n}.webp" width="320" height="180" alt="{_words(dice, 3)}"></div>'
        '<div class="card__body">'
        f'<h2 class="card__title"><a href="/parts/@number@/{n}">{_words(dice, 6)}</a></h2>'
        f'<p class="card__text">{_words(dice, 22)} <em>{_words(dice, 2)}</em>. {_words(dice, 14)}.</p>'
        f'<span class="badge">{_words(dice, 1)}</span></div></article>\n'
    )


def _words(dice: random.Random, count: int) -> str:
    return " ".join(dice.choices(_VOCABULARY, k=count)).capitalize()
