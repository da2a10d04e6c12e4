"""Reuse of what several fits on the same rows would each compute."""

from collections.abc import Callable
from typing import Any


def cached[T](
    cache: dict[Any, Any], slot: str, make: Callable[[], T], *, variant: Any = None, keep: int = 2
) -> T:
    """What `make` returns, computed once. A slot holds its `keep` last used variants, which bounds memory.

    >>> cache = {}
    >>> [cached(cache, "bins", lambda: word, variant=255) for word in ("first", "second")]
    ['first', 'first']
    """
    variants = cache.setdefault(slot, {})
    variants[variant] = variants.pop(variant) if variant in variants else make()
    for oldest in list(variants)[:-keep]:
        del variants[oldest]
    return variants[variant]
