"""Our own dataclasses as JSON and back. Unlike a pickle, such a file can only ever describe data."""

import json
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

OUR_PACKAGES = ("pipeline", "tasks", "storage", "models")


def to_json(value: object) -> bytes:
    return json.dumps(_encoded(value)).encode()


def from_json(content: bytes) -> Any:
    return json.loads(content, object_hook=_decoded)


def _encoded(value: Any) -> Any:
    if is_dataclass(value):
        values = {field.name: getattr(value, field.name) for field in fields(value)}
        return {f"{type(value).__module__}:{type(value).__name__}": _encoded(values)}
    if isinstance(value, dict):
        return {"dict": [[_encoded(key), _encoded(each)] for key, each in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": [_encoded(each) for each in value]}
    if isinstance(value, Path):
        return {"path": str(value)}
    return [_encoded(each) for each in value] if isinstance(value, list) else value


def _decoded(tagged: dict[str, Any]) -> Any:
    ((tag, value),) = tagged.items()
    if plain := {"dict": dict, "tuple": tuple, "path": Path}.get(tag):
        return plain(value)
    module, _, name = tag.partition(":")
    record: Any = getattr(sys.modules.get(module), name, None)
    if not is_dataclass(record) or record.__module__.partition(".")[0] not in OUR_PACKAGES:
        raise ValueError(f"{tag} is no record of egopass")
    return record(**value)  # type: ignore[operator]
