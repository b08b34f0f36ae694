"""Read a page, and fill its forms, as a browser without JavaScript would."""

from selectolax.lexbor import LexborHTMLParser

_SENT = "input:not([type=checkbox]), input[checked]"


def found(response, selector):
    return LexborHTMLParser(response.text).css(selector)


def texts(response, selector):
    return [" ".join(node.text().split()) for node in found(response, selector)]


def filled(response):
    """What a browser would send for the job's form as it stands."""
    form = {node.attrs["name"]: node.text() for node in found(response, "#job textarea")}
    for node in found(response, "#job input[name]:not([type=checkbox]), #job input[checked]"):
        form[node.attrs["name"]] = node.attrs.get("value") or ""
    for node in found(response, "#job option[selected]"):
        form[node.parent.attrs["name"]] = node.attrs["value"] or ""
    return form


def edit(web, job, **changes):
    path = f"/jobs/{job.id}/edit"
    return web.post(path, data=filled(web.get(path)) | changes)


def submit(web, form, **changes):
    """Send a form that `found` gave."""
    fields = {node.attrs["name"]: node.attrs.get("value") or "" for node in form.css(_SENT)}
    fields |= {node.attrs["name"]: node.text() for node in form.css("textarea")}
    fields |= {node.parent.attrs["name"]: node.attrs["value"] or "" for node in form.css("option[selected]")}
    return web.post(form.attrs["action"], data=fields | changes)
