# SPDX-License-Identifier: GPL-3.0-or-later
"""The one way in which clouni changes Ansible's behaviour."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

Wrapper = Callable[..., Any]


def around(owner: object, name: str) -> Callable[[Wrapper], Wrapper]:
    """Replaces a function or method with the decorated one, which gets the original first."""

    def install(wrapper: Wrapper) -> Wrapper:
        original = getattr(owner, name)

        @functools.wraps(original)
        def replacement(*args: Any, **kwargs: Any) -> Any:
            return wrapper(original, *args, **kwargs)

        setattr(owner, name, replacement)
        return wrapper

    return install
