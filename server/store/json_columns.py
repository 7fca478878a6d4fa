"""How JSON columns are written and read. Each answer takes seven, so the codec's speed counts."""

from typing import Any

import msgspec


def _encode(value: Any) -> str:
    return msgspec.json.encode(value).decode()


ENGINE_OPTIONS: dict[str, Any] = {
    "json_serializer": _encode,
    "json_deserializer": msgspec.json.decode,
}
