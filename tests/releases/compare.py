"""Say what a program written against a release would find broken. Additions break nothing.

A surface maps each thing (a method, a command, a route, an answer) to its parts (arguments, flags, fields),
and each part to its facts, such as {"position": 1, "default": 20}.
"""

MAY_GROW = ("choices", "types")


def breaks(released, current):
    """One sentence for each way in which the surface `current` falls short of `released`."""
    found = []
    for thing, parts in released.items():
        if thing in current:
            found += [f"{thing}: {fault}" for fault in _broken_parts(parts, current[thing])]
        else:
            found.append(f"{thing} is gone")
    return found


def _broken_parts(released, current):
    for name, facts in released.items():
        if name in current:
            yield from (f"{name} {fault}" for fault in _broken_facts(facts, current[name]))
        else:
            yield f"{name} is gone"
    for name, facts in current.items():
        if facts.get("required") and not released.get(name, {}).get("required"):
            yield f"{name} is now required"


def _broken_facts(released, current):
    for fact, was in released.items():
        now = current.get(fact)
        if fact in MAY_GROW:
            # With none listed, anything is taken, or the value was null this time.
            if now and (lost := [each for each in was if each not in now]):
                yield f"has lost {lost} from its {fact}, which are now {now}"
        elif fact != "required" and now != was:
            yield f"has changed its {fact} from {was!r} to {now!r}"


def differences(released, current, where):
    """One sentence for each value that a release listed and that is now missing or different."""
    if isinstance(released, dict) and isinstance(current, dict):
        found = [f"{where}.{key} is gone" for key in released if key not in current]
        for key in released.keys() & current.keys():
            found += differences(released[key], current[key], f"{where}.{key}")
        return found
    if isinstance(released, list) and isinstance(current, list) and len(released) == len(current):
        pairs = enumerate(zip(released, current, strict=True))
        return [fault for index, (was, now) in pairs for fault in differences(was, now, f"{where}[{index}]")]
    return [] if released == current else [f"{where} was {released!r} and is now {current!r}"]
