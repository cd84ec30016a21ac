"""A method that a user wrote, as a scenario holds it and a run records it."""

import json
import re
from collections.abc import Iterator
from typing import Any

import cloudpickle
from pydantic import SkipValidation

from simstudy.common.errors import InputError
from simstudy.common.version import __version__
from simstudy.equating.designs import Design
from simstudy.equating.methods import Method, MethodResult
from simstudy.numerics.arrays import Floats
from simstudy.user_code.functions import FunctionMethod
from simstudy.user_code.modules import UserCode, source_of, text_digest


class UserMethod(Method):
    """Stands for a function, or a `Method`, whose module is loaded only where it is used."""

    reference: str  # "module:object"
    options: SkipValidation[dict[str, Any]]
    code: SkipValidation[UserCode]
    target: Any = None  # the object itself, if it was given and not named

    @classmethod
    def of(cls, target: Any, options: dict[str, Any]) -> UserMethod:
        named = target if hasattr(target, "__qualname__") else type(target)
        reference = f"{named.__module__}:{named.__qualname__}"
        return cls(reference=reference, options=options, code=UserCode(), target=target)

    def find(self) -> Any:
        """The function, class or object."""
        if self.target is None:
            return self.code.load(self.reference)
        return self.target

    def load(self) -> Method:
        """Raises an `OptionError` for options that a `Method` does not take."""
        target = self.find()
        kind = method_class(target)
        if kind is None:
            return FunctionMethod.of(target, self.options)
        if isinstance(target, type):
            return kind(**self.options)
        method: Method = target
        if self.options:
            return kind(**dict(method) | self.options)
        return method

    def problems(self, data: Design) -> Iterator[str]:
        yield from self.load().problems(data)

    def estimate(self, data: Design, scores: Floats) -> MethodResult:
        return self.load().apply(data, scores)

    def model_dump(self, **_: Any) -> dict[str, Any]:
        """Its name and options, like a built-in method's, and never its code."""
        options = self.options
        if isinstance(self.target, Method):
            options = self.target.model_dump(mode="json") | options
        text = json.dumps({"method": self.reference, **options}, default=_described)
        record: dict[str, Any] = json.loads(text)
        return record


def method_class(target: Any) -> type[Method] | None:
    """The subclass of `Method` that the target is, or is an object of."""
    kind = target if isinstance(target, type) else type(target)
    return kind if issubclass(kind, Method) else None


def method_digest(method: Method) -> str:
    """Equal digests suggest the same code. They decide how hard its numbers are checked."""
    if not isinstance(method, UserMethod):
        return __version__
    target = method.target
    if target is None:
        return method.code.digest(method.reference)
    if kind := method_class(target):  # its settings are in its record
        return text_digest(source_of(kind))
    try:
        return text_digest(cloudpickle.dumps(target).hex() + source_of(target))
    except Exception as error:
        raise InputError(
            f"The method {method.reference} cannot be sent to a worker ({error}). Put it in a "
            'module beside the scenario, and name it as "module:function".'
        ) from None


def _described(option: Any) -> str:
    """An object as text, less any memory address, which is new every time."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(option))
