"""Has pickles name a class as users do, so that they outlive any move of its module."""

from typing import TypeVar

Kind = TypeVar("Kind", bound=type)


def pickled_by_public_name(kind: Kind) -> Kind:
    """Mark one of `countcost.__all__` as the package's own."""
    # The methods go with their class, or doctest would look for their examples in neither.
    methods = [getattr(member, "__func__", member) for member in vars(kind).values()]
    own = [one for one in methods if getattr(one, "__module__", None) == kind.__module__]
    for one in (kind, *own):
        one.__module__ = "countcost"
    return kind
