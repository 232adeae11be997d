"""Where packages come from: the user's settings for pip and for uv, as variables for uv.

uv reads none of pip's settings, and its own files may also say what to install. So it is given
no file, and of all those settings only the ones that tell it where to look.
"""

from __future__ import annotations

import configparser
import os
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from onnxbench.config import spelling
from onnxbench.errors import Refused

_KEPT = (
    *("UV_INDEX", "UV_DEFAULT_INDEX", "UV_EXTRA_INDEX_URL", "UV_FIND_LINKS", "UV_INSECURE_HOST"),
    *("UV_KEYRING_", "UV_CREDENTIALS_", "UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "UV_OFFLINE"),
    *("UV_HTTP_", "UV_REQUEST_TIMEOUT", "UV_CONCURRENT_", "UV_CACHE_DIR", "UV_NO_CACHE"),
    *("UV_PYTHON_INSTALL_", "UV_PYTHON_DOWNLOADS", "UV_GIT_LFS", "UV_EXCLUDE_NEWER"),
)
"""uv's variables that choose no release over the user's requirements."""
_AS_VARIABLES = {
    "index-strategy": "UV_INDEX_STRATEGY",
    "keyring-provider": "UV_KEYRING_PROVIDER",
    "native-tls": "UV_NATIVE_TLS",
    "system-certs": "UV_SYSTEM_CERTS",
    "offline": "UV_OFFLINE",
    "cache-dir": "UV_CACHE_DIR",
}


@dataclass(frozen=True)
class Indexes:
    variables: dict[str, str]
    """All the environment variables that uv gets."""
    no_index: bool
    pip_extras: list[str]
    """pip's extra indexes, unless uv's own settings have any, or say how to choose among them."""


def _config_folders() -> tuple[list[Path], Path]:
    """Return the system's config folders and the user's."""
    system = (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")
    user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    return [Path(folder) for folder in system], Path(user)


def _pip_files() -> list[Path]:
    """Return pip's config files in pip's order, in which a later file wins."""
    named, (system, user) = os.environ.get("PIP_CONFIG_FILE", ""), _config_folders()
    if named == os.devnull:
        return []
    home, on_mac = Path(os.path.expanduser("~")), "Library/Application Support/pip"
    folders = [*(each / "pip" for each in system), Path("/etc"), Path("/", on_mac)]
    if not os.path.exists(named):
        folders += [home / ".pip", user / "pip", home / on_mac]
    paths = [folder / "pip.conf" for folder in (*folders, Path(sys.prefix))]
    return [path for path in (*paths, Path(named)) if os.path.isfile(path)]


def _pip_settings() -> dict[str, str]:
    parser = configparser.RawConfigParser()
    for path in _pip_files():
        try:
            parser.read_string(path.read_text())
        except (configparser.Error, OSError, UnicodeError) as error:
            # Its own message would quote the line, which may hold a password.
            raise Refused(f"{path} cannot be read ({type(error).__name__}). Correct it.") from None
    sections = filter(parser.has_section, ("global", "install"))
    written = [item for section in sections for item in parser.items(section)]
    written += [(name[4:], value) for name, value in os.environ.items() if name[:4] == "PIP_"]
    return {key.lower().replace("_", "-").removeprefix("--"): text for key, text in written if text}


def _table(path: Path) -> dict[str, Any] | None:
    try:
        table: dict[str, Any] = tomllib.loads(path.read_text())
    except OSError:
        return None
    except ValueError as error:
        if path.name == "pyproject.toml":
            return None  # as uv passes over it
        raise Refused(f"{path} cannot be read: {error}. Correct it.") from None
    return table.get("tool", {}).get("uv") if path.name == "pyproject.toml" else table


def _uv_tables() -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yield uv's tables of settings, each with its folder. An earlier table wins."""
    (system, user), here = _config_folders(), Path.cwd()
    above = (
        each / name for each in (here, *here.parents) for name in ("uv.toml", "pyproject.toml")
    )
    nearest = [path for path in above if _table(path) is not None][:1]
    paths = [*nearest, *(each / "uv/uv.toml" for each in (user, *system, Path("/etc")))]
    if named := os.environ.get("UV_CONFIG_FILE"):
        paths = [Path(named).absolute()]
    elif os.environ.get("UV_NO_CONFIG", "").lower() in ("1", "true"):
        paths = []
    for path in paths:
        if table := _table(path):
            yield from ((path.parent, each) for each in (table.get("pip", {}), table))


def _address(place: str, folder: Path) -> str:
    return place if ":/" in place else (folder / os.path.expanduser(place)).as_uri()


def _no_index(pip: dict[str, str]) -> bool:
    try:
        return spelling.truth(pip.get("no-index", False))
    except ValueError as error:
        raise Refused(f"pip's setting no-index: {error}") from None


def read(has_own_default: bool) -> Indexes:
    """Read the indexes from uv's variables, pip's settings and uv's files, in that order.

    Lists from all three are joined.

    With `has_own_default`, the requirements name their index, as they may for pip.
    """
    pip, here = _pip_settings(), Path.cwd()
    variables = {n: v for n, v in os.environ.items() if n[:3] != "UV_" or n.startswith(_KEPT)}
    defaults = [_address(each, here) for each in pip.get("index-url", "").split()]
    pip_extras = [_address(each, here) for each in pip.get("extra-index-url", "").split()]
    extras = [
        *variables.get("UV_INDEX", "").split(),
        *variables.pop("UV_EXTRA_INDEX_URL", "").split(),
    ]
    is_there = (
        p
        for p in pip.get("find-links", "").split()
        if ":/" in p or os.path.exists(os.path.expanduser(p))
    )
    links = [variables.get("UV_FIND_LINKS", ""), *(_address(each, here) for each in is_there)]
    hosts = [variables.get("UV_INSECURE_HOST", ""), pip.get("trusted-host", "")]
    no_index = _no_index(pip)
    for folder, table in _uv_tables():
        for index in (each for each in table.get("index", ()) if not each.get("explicit")):
            address = _address(index.get("url", ""), folder)
            named = f"{index['name']}={address}" if "name" in index else address
            if index.get("format") == "flat":
                links.append(address)
            else:
                (defaults if index.get("default") else extras).append(named)
        defaults += [_address(each, folder) for each in table.get("index-url", "").split()]
        extras += [_address(each, folder) for each in table.get("extra-index-url", ())]
        links += [_address(each, folder) for each in table.get("find-links", ())]
        hosts += table.get("allow-insecure-host", ())
        no_index |= table.get("no-index", False)
        for key in table.keys() & _AS_VARIABLES:
            value = table[key]
            variables.setdefault(_AS_VARIABLES[key], str(int(value) if value in (0, 1) else value))
    ours = {
        "UV_INDEX": " ".join([*extras, *pip_extras]),
        "UV_FIND_LINKS": ",".join(filter(None, links)),
        "UV_INSECURE_HOST": " ".join(" ".join(hosts).split()),
        "SSL_CERT_FILE": os.path.expanduser(pip.get("cert", "")),
        "SSL_CLIENT_CERT": os.path.expanduser(pip.get("client-cert", "")),
        **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), pip.get("proxy", "")),
    }
    if defaults and not has_own_default and "UV_INDEX_URL" not in variables:
        variables.setdefault("UV_DEFAULT_INDEX", defaults[0])
    is_uv_s_choice = bool(extras) or "UV_INDEX_STRATEGY" in variables
    variables |= {name: value for name, value in ours.items() if value}
    return Indexes(variables, no_index, [] if is_uv_s_choice else pip_extras)
