"""What a kernel family is: a ladder of kernels, each an entry-wise function of s = ⟨x, z⟩ and the norms."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np

from dmckp.kernels.features import Features
from dmckp.kernels.lookup import LookupTile
from dmckp.kernels.tile import Tile
from dmckp.kernels.triples import by_triples
from dmckp.settings import own_code
from dmckp.settings.base import Settings
from dmckp.settings.validation import Flag, number, one_of

MOST_DEGREES = 1000
Degree = Annotated[int, number(1, MOST_DEGREES, whole=True)]
Bins = Annotated[int, number(2, 1000, whole=True)]
_SHORTCUTS = ("tile", "uneven_tile", "tables", "diagonals", "is_compact")


class Family(Settings):
    """A ladder of kernels. It needs only `plane` and a `max_degree`; `tile` may be overridden with something faster.

    Numbers are standardised unless it has a `scaling`, and categories are one-hot.
    """

    kinds: ClassVar[dict[str, Any]] = {}
    noun = "kernel family"
    encoding_settings: ClassVar[tuple[str, ...]] = ()  # those that shape the features, not the kernels
    normalises: ClassVar[bool] = False  # whether rows of numbers are brought to length 1
    has_cube: ClassVar[bool] = True
    first_degree: ClassVar[int] = 1  # the number of the first kernel
    # These base classes are no dataclasses: their annotations constrain a subclass's field, and add none.
    identity: Flag

    def __init_subclass__(cls) -> None:
        """A new `plane` sets aside the shortcuts that were written for an inherited one."""
        super().__init_subclass__()
        _, *replaced = [base for base in cls.__mro__ if "plane" in vars(base)]
        for name in _SHORTCUTS:
            owners = [base for base in cls.__mro__ if name in vars(base)]
            valid = [base for base in owners if base not in replaced or base is Family]
            if valid and valid[0] is not owners[0]:
                setattr(cls, name, vars(valid[0])[name])

    def resolved(self, features: Features) -> Self:
        """A copy in which whatever was left to the data is filled in."""
        return self

    @property
    def names(self) -> list[str]:
        """The name of each kernel, the identity aside."""
        return [f"degree {d}" for d in range(1, getattr(self, "max_degree", 1) + 1)]

    @property
    def has_identity(self) -> bool:
        return bool(self.get_params().get("identity"))

    @property
    def takes_objects(self) -> bool:
        """Whether a row may be a string or another object, in place of numbers and categories."""
        return False

    @property
    def code(self) -> list[Any]:
        """The functions that its settings hold or name, which no model file may."""
        return [value for value in self.get_params().values() if callable(value)]

    def hashes(self) -> list[str]:
        """Of the user's own code behind it."""
        return own_code.hashes(self)

    def definition(self) -> dict[str, Any]:
        """The settings that decide the stored kernels, given the features."""
        left_out = (*self.encoding_settings, "identity")
        return {name: value for name, value in self.describe().items() if name not in left_out}

    def plane(self, r: int, s: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Kernel r, from dot products s and squared norms a and b, which broadcast against s."""
        raise NotImplementedError

    def tile(self, dot: np.ndarray, a: np.ndarray, b: np.ndarray) -> Tile:
        return Tile(dot.shape, len(self.names), lambda r: self.plane(r, dot, a[:, None], b[None, :]))

    def is_compact(self, norms: np.ndarray) -> bool:
        """Whether a weighted sum over rows with these norms needs no memory beside `dot`."""
        return False

    def diagonals(self, norms: np.ndarray) -> np.ndarray:
        return np.array([self.plane(r, norms, norms, norms) for r in range(len(self.names))])


class BinaryFamily(Family):
    """Kernels of rows of bits. Where all rows have as many ones, each kernel is a table indexed by s."""

    encoding_settings = ("encoding", "bins")
    encoding: Annotated[str, one_of("encoding", ("auto", "onehot", "bits"))]
    bins: Bins
    max_degree: Degree | None

    def is_compact(self, norms: np.ndarray) -> bool:
        return bool(norms.min() == norms.max() <= 255)

    def tables(self, ones: float) -> np.ndarray:
        """Each kernel at s = 0..ones."""
        s, norm = np.arange(ones + 1), np.array(ones)
        return np.array([self.plane(r, s, norm, norm) for r in range(len(self.names))])

    def tile(self, dot: np.ndarray, a: np.ndarray, b: np.ndarray) -> Tile:
        if self.is_compact(np.concatenate([a, b])):
            return LookupTile(dot, self.tables(a[0]))
        return by_triples(self.uneven_tile, dot, a, b)

    def uneven_tile(self, dot: np.ndarray, a: np.ndarray, b: np.ndarray) -> Tile:
        """The tile where the plain table does not serve."""
        return super().tile(dot.astype(np.float64), a, b)


class RealFamily(Family):
    """Kernels of rows of numbers."""

    encoding_settings = ("scaling", "keep_length")
    scaling: Annotated[str | None, one_of("scaling", (None, "none", "unit", "symmetric", "standard"))]


class TextFamily(Family):
    """Kernels of one column of strings."""

    @property
    def takes_objects(self) -> bool:
        return True


class DirectFamily(Family):
    """Kernels that are no function of one matrix of dot products, and so have no cube.

    They need `between`; or `tile_between`, where one pass gives all their kernels.
    """

    has_cube = False
    is_normalised: ClassVar[bool] = False  # whether k(x, x) is 1 as it comes

    def between(self, r: int, left: Features, right: Features) -> np.ndarray:
        """Kernel r between two sets of rows, before it is normalised."""
        raise NotImplementedError

    def tile_between(self, left: Features, right: Features) -> Tile:
        return Tile((len(left), len(right)), len(self.names), lambda r: self.between(r, left, right))
