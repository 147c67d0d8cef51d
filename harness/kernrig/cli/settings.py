"""The project's pytest settings, as the commands read them."""

from collections.abc import Iterator

import pytest

from kernrig.core.errors import RigError


def project_config() -> pytest.Config:
    try:
        return pytest.Config.fromdictargs(
            {}, ["--noconftest", "--capture=no", "--assert=plain", "-p", "kernrig.plugin"]
        )
    except pytest.UsageError as error:
        raise RigError(str(error)) from None


def added_options(config: pytest.Config, *prefixes: str) -> Iterator[list[str]]:
    """Each option in the ini file's `addopts` that starts in one of these ways, with its value."""
    words: list[str] = config.getini("addopts")
    for word, following in zip(words, [*words[1:], "-"], strict=False):
        if word.startswith(prefixes):
            yield [word] if "=" in word or following.startswith("-") else [word, following]
