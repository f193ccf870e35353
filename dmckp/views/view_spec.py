"""How a user describes a view."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from dmckp.errors import InputError
from dmckp.kernels import Family
from dmckp.settings import plugins
from dmckp.settings.base import Settings, check_choice
from dmckp.settings.validation import Flag, Texts, validate, validated
from dmckp.views.transforms import Transformer

__all__ = ["ViewSpec"]


@dataclass
class ViewSpec(Settings):
    """One view, in an estimator's dict of them. A search reaches its settings as `kernels__NAME__transformer__k`.

    Parameters
    ----------
    family
        Of kernels, or its name. By default it is chosen by the columns' types.
    columns
        As for `ColumnTransformer`. By default those of this view in a table from `join_views`.
    transformer
        "log" for counts, "clr" for compositions, or any of scikit-learn's. It is fitted on training rows.
    each
        Give each kernel of the family a weight, and not only their mean. The `Auto` models always do.
    """

    kinds: ClassVar[dict[str, Any]] = {}
    noun = "view"
    kind = "view"
    family: Any = None
    columns: Any = None
    transformer: Transformer = None
    each: Flag = False

    @classmethod
    def of(cls, given: Any) -> "ViewSpec":
        """From any of the shorter spellings: columns, a family, or a pair of both."""
        if isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], Family):
            return cls(*given)
        return given if isinstance(given, ViewSpec) else cls(given) if isinstance(given, Family) else cls(columns=given)

    def set_params(self, **values: Any) -> Self:
        from sklearn.base import clone

        super().set_params(**{name: value for name, value in values.items() if "__" not in name})
        for name, value in values.items():
            owner, nested, rest = name.partition("__")
            if nested:
                check_choice("part of a view", owner, ("family", "transformer"))
                part = Family.named(self.family) if owner == "family" and self.family else getattr(self, owner)
                if not hasattr(part, "set_params"):
                    raise InputError(f"To set {name}, first give the view a {owner} that has such a setting.")
                try:
                    setattr(self, owner, clone(part).set_params(**{rest: value}))
                except ValueError as error:
                    raise InputError(str(error)) from None
        return self


@validated
class _Declared:
    columns: Texts | None = None
    family: Any = None  # a name, or a table of `family` and its settings
    transformer: Any = None  # "log", "clr", or a class such as sklearn.decomposition.PCA
    params: dict[str, Any] = field(default_factory=dict)  # the transformer's
    each: Flag = False


def declared_view(name: str, given: Any) -> ViewSpec:
    """From an experiment's [views.NAME], or its list of columns."""
    if isinstance(given, ViewSpec):
        return given
    keys = validate(_Declared, given if isinstance(given, dict) else {"columns": given}, "views", name)
    settings = dict(keys.family) if isinstance(keys.family, dict) else {"family": keys.family}
    family, transformer = settings.pop("family", None), keys.transformer
    if isinstance(transformer, str) and {".", ":"} & set(transformer):
        transformer = plugins.imported(transformer, "transformer")
    spec = ViewSpec(family and Family.named(family, **settings), keys.columns, transformer, keys.each)
    try:
        return spec.replace(transformer=transformer(**keys.params) if isinstance(transformer, type) else transformer)
    except TypeError as error:
        raise InputError(f"Cannot make the transformer of the view {name!r}: {error}. Check its params.") from None


def with_settings(views: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of the views, changed by settings that are called NAME__setting."""
    changed = dict(views)
    for key, value in settings.items():
        name, _, rest = key.partition("__")
        changed[name] = ViewSpec.of(changed.get(name)).replace(**{rest: value}) if rest else value
    return changed
