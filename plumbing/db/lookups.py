from collections.abc import Sequence
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db import connections
from django.db.models import Model

from plumbing.db.statements import Statement

Row = TypeVar("Row", bound=Model)


class Lookup(Generic[Row]):
    """`Model.objects.filter(column=value).first()`, without building the query anew each time.

    `related` stands for `select_related` of one foreign key.
    """

    def __init__(self, model: type[Row], column: str, *, related: str | None = None) -> None:
        self._model, self._column, self._related = model, column, related

    def first(self, value: object) -> Row | None:
        statement, own, other = self._compiled
        if (row := statement.row(value=value)) is None:
            return None
        found: Row = own.instance(row[: len(own.names)])
        if self._related and other:
            setattr(found, self._related, other.instance(row[len(own.names) :]))
        return found

    @cached_property
    def _compiled(self) -> tuple[Statement, "_Table", "_Table | None"]:
        own, other = _Table(self._model), None
        source = f"{own.columns} FROM {own.name}"
        if self._related:
            key: Any = self._model._meta.get_field(self._related)
            other = _Table(key.related_model)
            on = f"{other.name}.{key.target_field.column} = {own.name}.{key.column}"
            source = f"{own.columns}, {other.columns} FROM {own.name} JOIN {other.name} ON {on}"
        return Statement(f"SELECT {source} WHERE {own.name}.{self._column} = :value"), own, other


class _Table:
    def __init__(self, model: Any) -> None:
        database, fields = connections["default"], model._meta.concrete_fields
        self._model, self.name, self.names = model, model._meta.db_table, [field.attname for field in fields]
        self.columns = ", ".join(f'{self.name}."{field.column}"' for field in fields)
        self._converters = [
            (place, column, converter)
            for place, column in enumerate(field.get_col(self.name) for field in fields)
            for converter in (*database.ops.get_db_converters(column), *column.get_db_converters(database))
        ]

    def instance(self, row: Sequence[Any]) -> Any:
        database, values = connections["default"], list(row)
        for place, column, converter in self._converters:
            values[place] = converter(values[place], column, database)
        return self._model.from_db("default", self.names, values)
