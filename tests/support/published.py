"""Search every byte of what gets published."""

import base64
import io
import re
import zipfile


def _unpacked(name, content):
    yield name, name.encode() + content
    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as packed:
            for member in packed.namelist():
                yield from _unpacked(f"{name}:{member}", packed.read(member))
    for encoded in re.findall(rb"base64,([\w+/]+=*)", content):
        yield from _unpacked(f"{name}:data", base64.b64decode(encoded + b"=="))


def leaks(pattern, *places):
    """Each match with its surroundings, in files, their names, and what is packed in them."""
    found = {}
    for place in places:
        for path in filter(lambda path: path.is_file(), [place, *place.rglob("*")]):
            for name, content in _unpacked(str(path.relative_to(place.parent)), path.read_bytes()):
                for match in re.finditer(pattern.encode(), content):
                    found[name] = content[max(match.start() - 60, 0) : match.end() + 30]
    return found
