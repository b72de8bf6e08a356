"""Names for what a migration makes up: models, CTEs and variables."""

import re


def plain_name(name: str) -> str:
    """A name fit for a model, its file and a CTE."""
    words = re.sub(r"[^a-z0-9]+", "_", name.lower()).strip("_")[:100] or "model"
    return f"t_{words}" if words[0].isdigit() else words


def unused(name: str, taken: set[str]) -> str:
    """The name, numbered if need be; it then counts as taken."""
    free, number = name, 1
    while free.lower() in taken:
        number += 1
        free = f"{name}_{number}"
    taken.add(free.lower())
    return free
