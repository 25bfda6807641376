"""From options to a search's settings."""

import re
from argparse import Namespace
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from lawsmith.cli.console import note
from lawsmith.errors import LawsmithError
from lawsmith.search.settings import Settings
from lawsmith.tables import split_list

_CONNECT_SECONDS = 10
_NESTING = re.compile(r"([^:\s]+)\s*:\s*([^=\s]+)\s*=\s*(\d{1,3})")  # outer:inner=depth


def settings_of(options: Namespace) -> Settings:
    """An option goes to the setting of its name; one that was left out keeps the setting's default."""
    given = {field.name: getattr(options, field.name, None) for field in fields(Settings)}
    given |= {"known": _known(options.known or ()), "nesting": _nesting(options.nesting or "")}
    return Settings(**{name: value for name, value in given.items() if value is not None})


def _known(values: Sequence[str]) -> dict[str, str]:
    pairs = (item.partition("=") for value in values for item in split_list(value))
    return {name.strip(): given for name, _, given in pairs}


def _nesting(text: str) -> dict[str, dict[str, int]]:
    limits: dict[str, dict[str, int]] = {}
    for item in split_list(text):
        if not (match := _NESTING.fullmatch(item)):
            raise LawsmithError(
                f"cannot read {item!r} in --nesting; write outer:inner=depth, as in sin:cos=0"
            )
        limits.setdefault(match[1], {})[match[2]] = int(match[3])
    return limits


def cluster_client(address: str) -> Any:
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError:
        raise LawsmithError("--scheduler needs Dask: pip install 'lawsmith[dask]'") from None
    try:
        get_address_host_port(address)  # a Client with a malformed address hangs when it closes
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise LawsmithError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    if not client.nthreads():
        note("The cluster has no workers yet; the search starts when one joins.")
    return client
