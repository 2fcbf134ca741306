"""Our own dataclasses as JSON and back. Unlike a pickle, such a file can only ever describe data."""

import json
import sys
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

OUR_PACKAGES = ("pipeline", "tasks", "storage", "models")


def to_json(root: object) -> bytes:
    """A record that is referred to many times is written once, in a table."""
    table: list[Any] = []
    rows: dict[int, int] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, type):
            return {"class": f"{value.__module__}:{value.__name__}"}
        if is_dataclass(value):
            if id(value) not in rows:
                values = {field.name: encode(getattr(value, field.name)) for field in fields(value)}
                rows[id(value)] = len(table)
                table.append([encode(type(value)), values])
            return {"record": rows[id(value)]}
        if isinstance(value, dict):
            return {"dict": [[encode(key), encode(each)] for key, each in value.items()]}
        if isinstance(value, tuple):
            return {"tuple": [encode(each) for each in value]}
        if isinstance(value, Path):
            return {"path": str(value)}
        return [encode(each) for each in value] if isinstance(value, list) else value

    return json.dumps({"root": encode(root), "records": table}).encode()


def from_json(content: bytes) -> Any:
    stored = json.loads(content)
    records: list[Any] = []

    def decode(value: Any) -> Any:
        if not isinstance(value, dict):
            return [decode(each) for each in value] if isinstance(value, list) else value
        ((kind, inner),) = value.items()
        if kind == "record":
            return records[inner]
        if kind == "class":
            return _our_class(inner)
        return {"dict": dict, "tuple": tuple, "path": Path}[kind](decode(inner))

    for kind, values in stored["records"]:
        record_class = decode(kind)
        if not (isinstance(record_class, type) and is_dataclass(record_class)):
            raise ValueError(f"{kind} is no record")
        records.append(record_class(**{name: decode(each) for name, each in values.items()}))
    return decode(stored["root"])


def _our_class(name: str) -> type:
    module, _, attribute = name.partition(":")
    found = getattr(sys.modules.get(module), attribute, None)
    if not isinstance(found, type) or found.__module__.partition(".")[0] not in OUR_PACKAGES:
        raise ValueError(f"{name} is no class of egopass")
    return found
