"""All that is held about a person. It is found through foreign keys, so a tool app's rows need no code here."""

import re
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import Any

from django.apps import apps
from django.core import serializers
from django.db.models import CASCADE, ForeignKey, Model, Q

from oauth.models import Attempt
from satelit.accounts.models import User

# Whole words in the name of a field, or of a key inside a JSON field.
_SECRET = re.compile(
    r"(^|[\W_])(password|secret|token|key|apikey|hash|salt|seed|credential|encrypted|nonce|challenge|fingerprint)s?"
    r"($|[\W_])"
)
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# It holds a client's `state` and `nonce`.
_WITHHELD = {(Attempt, "query")}


def everything_about(user: User) -> dict[str, Any]:
    tables = {}
    for model in apps.get_models(include_auto_created=True):
        if paths := list(_paths_to_owner(model)):
            theirs = model._base_manager.filter(reduce(or_, (Q(**{path: user}) for path in paths)))
            rows = theirs.prefetch_related(*(key.name for key in _keys_to_things(model))).order_by("pk")
            tables[model._meta.label_lower] = [_describe(row) for row in rows]
    return {"account": _describe(user)} | {label: rows for label, rows in tables.items() if rows}


def _paths_to_owner(model: type[Model], seen: tuple[type[Model], ...] = ()) -> Iterator[str]:
    """A row is the person's if it names them, or if it names nobody and would be deleted with a row of theirs."""
    if model._meta.proxy or model in (User, *seen):
        return
    if owners := [key.name for key in _keys(model) if _names_a_person(key)]:
        yield from owners
        return
    for key in _keys(model):
        if key.remote_field.on_delete is CASCADE:
            parent = key.target_field.model
            yield from (f"{key.name}__{path}" for path in _paths_to_owner(parent, (*seen, model)))


def _keys(model: type[Model]) -> list[ForeignKey[Any, Any]]:
    return [field for field in model._meta.fields if isinstance(field, ForeignKey)]


def _names_a_person(key: ForeignKey[Any, Any]) -> bool:
    return key.target_field.model is User


def _keys_to_things(model: type[Model]) -> list[ForeignKey[Any, Any]]:
    return [key for key in _keys(model) if not _names_a_person(key) and not _is_secret(key.name)]


def _describe(row: Model) -> Any:
    model = row._meta.model
    names = [field.name for field in model._meta.fields if (model, field.name) not in _WITHHELD]
    [stored] = serializers.serialize("python", [row], fields=names)
    fields = {model._meta.pk.name: stored["pk"]} | stored["fields"]
    # An id alone would not tell a person which app or product is meant.
    for key in _keys_to_things(model):
        if thing := getattr(row, key.name):
            fields[key.name] = {"id": fields[key.name], "name": str(thing)}
    return _without_secrets(fields)


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_secrets(inner) for name, inner in value.items() if not _is_secret(name)}
    return [_without_secrets(inner) for inner in value] if isinstance(value, list) else value


def _is_secret(name: str) -> bool:
    return bool(_SECRET.search(_CAMEL_HUMP.sub("_", name).lower()))
