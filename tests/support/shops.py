"""Shop pages that publish their offers."""

import json

SHOWN = "<h1>Kettle</h1><p>It boils a litre of water in two minutes.</p>"


def offer(price, availability="InStock", **more):
    stock = f"https://schema.org/{availability}"
    return {"@type": "Offer", "price": price, "priceCurrency": "EUR", "availability": stock, **more}


def product(offers, name="Kettle", **more):
    return {"@type": "Product", "name": name, "offers": offers, **more}


def page(*data, body=SHOWN):
    scripts = "".join(f'<script type="application/ld+json">{json.dumps(each)}</script>' for each in data)
    return f"<html><head>{scripts}</head><body>{body}</body></html>"


def shop(price, availability="InStock", body=SHOWN):
    """A page on which the price stands in the JSON-LD alone."""
    return page(product(offer(price, availability)), body=body)
