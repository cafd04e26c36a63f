"""A JSON schema as the rows of a reference page."""

from dataclasses import dataclass
from functools import reduce
from operator import getitem
from typing import Any

Json = dict[str, Any]
# A schema may contain itself.
DEEPEST = 3


@dataclass(frozen=True)
class Field:
    name: str
    accepts: str
    description: str
    required: bool


def fields_of(schema: Json, root: Json, within: tuple[str, ...] = ()) -> list[Field]:
    """References start at `root`. An object's own fields follow it, named as in `products[].id`."""
    fields = []
    schema = _resolved(schema, root)
    for name, part in schema.get("properties", {}).items():
        choices = [_resolved(choice, root) for choice in part.get("anyOf", [part])]
        accepts = " | ".join(str(each) for choice in choices for each in choice.get("enum", [choice.get("type", "")]))
        required = name in schema.get("required", ())
        fields.append(Field(".".join((*within, name)), accepts, part.get("description", ""), required))
        for choice in choices if len(within) < DEEPEST else ():
            fields += fields_of(
                choice.get("items", choice), root, (*within, f"{name}[]" if "items" in choice else name)
            )
    return fields


def _resolved(schema: Json, root: Json) -> Json:
    return reduce(getitem, schema["$ref"].split("/")[1:], root) if "$ref" in schema else schema
