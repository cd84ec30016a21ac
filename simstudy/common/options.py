"""The base of every setting: frozen, typed and checked when it is made."""

from inspect import Parameter, Signature, signature
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from simstudy.common.errors import InputError, OptionError
from simstudy.common.faults import Faults

if TYPE_CHECKING:  # editors go on reading the keywords from the fields
    from pydantic._internal._model_construction import ModelMetaclass as _OptionsType
else:

    class _OptionsType(type(BaseModel)):
        """Shows users the options and our own messages, and not the library that checks them."""

        def __call__(cls, /, *unnamed: Any, **options: Any) -> Any:
            if unnamed and cls.__init__ is BaseModel.__init__:
                names = ", ".join(cls.__signature__.parameters) or "it has none"
                raise OptionError(f"{cls.__name__} takes its options by name: {names}.")
            try:
                return super().__call__(*unnamed, **options)
            except ValidationError as error:
                faults = Faults()
                faults.record(error, cls, options)
                refusal = OptionError(faults.message(f"The call to {cls.__name__}"))
                refusal.found = error
                raise refusal from None

        def __dir__(cls) -> list[str]:
            hidden = set(dir(BaseModel)) | set(vars(Options)) | cls.__class_vars__
            return [name for name in super().__dir__() if name not in hidden]

        @property
        def __signature__(cls) -> Signature:
            if cls.__init__ is not BaseModel.__init__:
                _, *parameters = signature(cls.__init__).parameters.values()
                return Signature(parameters)
            keywords = []
            for name, field in cls.model_fields.items():
                default = ... if field.default_factory else field.default
                if field.is_required():
                    default = Parameter.empty
                keywords.append(Parameter(name, Parameter.KEYWORD_ONLY, default=default))
            return Signature(keywords)

        @__signature__.setter
        def __signature__(cls, _: Any) -> None:
            """pydantic's own signature spells out every validator."""


class Options(BaseModel, metaclass=_OptionsType):
    """The same classes validate a scenario file and the arguments of the Python API."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


def _not_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a number, not true or false")
    return value


Whole = Annotated[int, BeforeValidator(_not_boolean)]
Real = Annotated[float, BeforeValidator(_not_boolean)]
Positive = Annotated[Real, Field(gt=0)]
Share = Annotated[Real, Field(ge=0, le=1)]


def from_manifest[Model: BaseModel](kind: type[Model], stored: dict[str, Any]) -> Model:
    """Options as a run stored them, which a later release may have done."""
    try:
        return kind.model_validate(stored)
    except ValidationError as error:
        path = error.errors()[0]["loc"]
        raise unknown_setting(".".join(str(part) for part in path)) from None


def unknown_setting(key: str) -> InputError:
    return InputError(
        f"The run's manifest has a setting that this simstudy does not know ({key}). "
        "Upgrade simstudy, or restore the manifest if it was edited."
    )
