"""Validation of what users type, with errors that name the key and propose the fix."""

import json
from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from mcm.errors import UserError, nearest

MAX_VALUES = 200_000  # YAML aliases can unfold a small file into billions
MAX_DEPTH = 16


def validate[Model: BaseModel](model: type[Model], content: Any, origin: str) -> Model:
    plain = _plain(content, origin, iter(range(MAX_VALUES)), depth=0)
    try:
        # Strict JSON mode takes a list for a tuple and 1 for 1.0, but not `true` or "3" for 3.
        return model.model_validate_json(json.dumps(plain, default=str), strict=True)
    except ValidationError as error:
        problems = [_explain(model, details) for details in _root_causes(error.errors())]
        raise UserError("\n".join(f"{origin}: {problem}" for problem in problems)) from error


def _plain(value: Any, origin: str, budget: Iterator[int], depth: int) -> Any:
    """The same content, with text keys throughout."""
    if next(budget, None) is None or depth > MAX_DEPTH:
        raise UserError(f"{origin} is past {MAX_VALUES:,} values or {MAX_DEPTH} levels. Trim it.")
    if isinstance(value, dict):
        return {str(key): _plain(item, origin, budget, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, origin, budget, depth + 1) for item in value]
    return value


def _root_causes(errors: list[ErrorDetails]) -> list[ErrorDetails]:
    """Drop "too short" where it only follows from a bad item that is reported too."""
    parents = {details["loc"][:-1] for details in errors}
    return [e for e in errors if not (e["type"] == "too_short" and e["loc"] in parents)]


def _explain(model: type[BaseModel], details: ErrorDetails) -> str:
    location = [part for part in details["loc"] if part != "[key]"]
    key = ".".join(map(str, location)) or "the file"
    if details["type"] == "extra_forbidden":
        return f"unknown key {key}. {nearest(str(location[-1]), _keys_at(model, location[:-1]))}"
    if details["type"] == "missing":
        return f"{key} is missing. Add it."
    if details["input"] is None and location:
        return f"{key} is empty. Give it a value, or remove it."
    if details["type"] == "string_pattern_mismatch":
        return f"{key} is {details['input']!r}. A name holds only letters, digits and _."
    message = details["msg"].replace("an object", "a mapping").replace("a valid array", "a list")
    return f"{key} is {details['input']!r:.80}. {message}."


def _keys_at(model: type[BaseModel], location: list[str | int]) -> list[str]:
    current: Any = model
    for part in location:
        if get_origin(current) is dict:
            current = get_args(current)[1]
        elif get_origin(current) is tuple:
            current = get_args(current)[0]
        else:
            current = current.model_fields[part].annotation
    return list(current.model_fields)
