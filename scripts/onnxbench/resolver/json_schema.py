"""Print the JSON schema of a config file, for editors: `make schema`.

It gives keys and names in their plain spelling. The workflow also takes others, and checks more.
"""

from __future__ import annotations

import json
from typing import Any

from pydantic import ConfigDict, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from onnxbench import catalogue
from onnxbench.config import schema


class _AsWritten(GenerateJsonSchema):
    def tuple_schema(self, schema: Any) -> JsonSchemaValue:
        """One value, or values with commas between them, may stand for a list."""
        listed = super().tuple_schema(schema)
        return {"anyOf": [listed, listed["items"], {"type": "string"}]}

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        return {"additionalProperties": False, **super().model_schema(schema)}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def text() -> str:
    kinds = catalogue.built_in()
    sections: Any = {n: (kind.definition.settings_type | None, None) for n, kind in kinds.items()}
    # Any other key is a user's benchmark, with settings of its own.
    benchmarks = create_model("Benchmarks", __config__=ConfigDict(extra="allow"), **sections)
    flags: Any = {
        key: (kind.definition.settings_type.model_fields[key].rebuild_annotation(), None)
        for kind in kinds.values()
        for key in kind.definition.command_line
    }
    flags["benchmarks"] = (benchmarks | None, None)
    whole = create_model("onnxbench config", __base__=schema.Top, **flags)
    made = whole.model_json_schema(schema_generator=_AsWritten)
    return json.dumps({"$schema": _AsWritten.schema_dialect, **made}, indent=1) + "\n"


if __name__ == "__main__":
    print(text(), end="")
