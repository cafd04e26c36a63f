"""What a typed function takes and returns, as JSON Schema and as checks."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from mcp.failures import BadArguments

FAULTS_SHOWN = 5


class _Terse(GenerateJsonSchema):
    """A model reads the schemas on every turn, so they leave out what tells it nothing."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def generate(self, *args: Any, **kwargs: Any) -> JsonSchemaValue:
        schema = super().generate(*args, **kwargs)
        for part in (schema, *schema.get("$defs", {}).values()):
            part.pop("title", None)
        return schema


class _TerseInput(_Terse):
    """`X | None = None` is shown as an optional X: several assistants mishandle `anyOf` with null."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        if schema.get("default") is None:
            return self.generate_inner(schema["schema"])
        return super().default_schema(schema)


class Signature:
    """The function's first parameter receives the caller; the others are the arguments."""

    def __init__(self, function: Callable[..., Any]) -> None:
        hints = get_type_hints(function, include_extras=True)
        parameters = list(inspect.signature(function).parameters.values())
        if not parameters or not {"return", *(each.name for each in parameters[1:])} <= hints.keys():
            raise TypeError(f"{function.__name__} needs a caller parameter, typed arguments and a return type")
        fields: dict[str, Any] = {
            each.name: (hints[each.name], ... if each.default is each.empty else each.default)
            for each in parameters[1:]
        }
        # Unknown arguments are ignored, because some clients add their own to every call.
        config = ConfigDict(extra="ignore", allow_inf_nan=False, protected_namespaces=())
        self.arguments = create_model(f"{function.__name__}_arguments", __config__=config, **fields)
        self.result: TypeAdapter[Any] = TypeAdapter(hints["return"])
        self.input_schema = self.arguments.model_json_schema(schema_generator=_TerseInput)
        self.output_schema = self.result.json_schema(mode="serialization", schema_generator=_Terse)
        self._optional = {each.name for each in parameters if each.default is not each.empty}

    def check(self, raw: Mapping[str, Any]) -> dict[str, Any]:
        given = {name: value for name, value in raw.items() if not (value is None and name in self._optional)}
        for name in given.keys() & self.arguments.model_fields.keys():
            if _holds_nul(given[name]):
                raise BadArguments(f"Invalid arguments. {name}: Text cannot hold a NUL character")
        try:
            return dict(vars(self.arguments.model_validate(given)))
        except ValidationError as error:
            faults = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()]
            raise BadArguments("Invalid arguments. " + "; ".join(faults[:FAULTS_SHOWN])) from None

    def to_json(self, result: object) -> bytes:
        return self.result.dump_json(result, warnings="error")


def _holds_nul(value: object) -> bool:
    """PostgreSQL can neither store nor compare such text, so no tool has to expect it."""
    if isinstance(value, dict):
        return any(map(_holds_nul, (*value, *value.values())))
    if isinstance(value, list):
        return any(map(_holds_nul, value))
    return isinstance(value, str) and "\0" in value
