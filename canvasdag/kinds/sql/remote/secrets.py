"""Keeps passwords out of errors."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote, unquote

from canvasdag.inputs.connections.probes import is_instance

_IN_URL = re.compile(r"://[^:/@]*:(.+)@|(?:password|passwd|pwd|token|secret)=([^&;\s]+)", re.I)


def redacted(message: str, target: Any) -> str:
    """The message without any spelling of a password of this URL, engine or connection."""
    for secret in sorted(_secrets(target), key=len, reverse=True):
        message = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", message)
    return message


def _secrets(target: Any) -> set[str]:
    url = getattr(getattr(target, "engine", None), "url", target)
    if is_instance(url, "sqlalchemy", "URL"):
        url = url.render_as_string(hide_password=False)
    found = set()
    if isinstance(url, str):
        found = {
            match[1] or match[2] for text in (url, unquote(url)) for match in _IN_URL.finditer(text)
        }
    with suppress(Exception):  # only some drivers tell, and only while they are connected
        found.add(target.info.password)
    return {
        form
        for secret in found
        if secret
        for form in (secret, unquote(secret), quote(secret, safe=""))
    }
