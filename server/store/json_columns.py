"""How JSON columns are written and read. Each answer takes seven, so the codec's speed counts."""

from typing import Any

import msgspec


def encode(value: Any) -> str:
    return msgspec.json.encode(value).decode()


ENGINE_OPTIONS: dict[str, Any] = {
    "json_serializer": encode,
    "json_deserializer": msgspec.json.decode,
}
