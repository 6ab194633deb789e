"""What is known of the raters, kept from one batch of ratings for the next."""

import json
import zipfile
import zlib
from dataclasses import dataclass, replace
from hashlib import sha256
from os import PathLike
from pathlib import Path

import numpy as np
import polars as pl

from raterwise.analysis.findings import Findings
from raterwise.data.coding import positions
from raterwise.data.joining import joined
from raterwise.data.labels import match
from raterwise.data.ratings import History, Ratings
from raterwise.engine.blocks import Block
from raterwise.errors import InputError, examples
from raterwise.io.write import atomic
from raterwise.kinds.registry import KINDS, Saved

FORMAT = "raterwise model"
VERSION = 1
_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    EOFError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
)


def _storable(ids: pl.Series) -> pl.Series:
    """Ids in a type that JSON has."""
    plain = ids.dtype.is_integer() or ids.dtype.is_float() or ids.dtype == pl.Boolean
    return ids if plain else ids.cast(pl.String)


def _block_checksum(block: Block, items: pl.Series) -> bytes:
    ids = items.to_frame().write_json().encode()
    return sha256(
        b"".join([ids, block.start.tobytes(), block.rater.tobytes(), block.label.tobytes()])
    ).digest()


def _checksum(ratings: Ratings) -> str:
    """Of who said what on which item."""
    parts = ratings.blocks.each(_block_checksum, ratings.items)
    return sha256(b"".join([ratings.raters.to_frame().write_json().encode(), *parts])).hexdigest()


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Each rater's history, which any later fit can take as its prior. It names no method."""

    kind: str
    raters: pl.Series
    classes: pl.Series
    history: History
    """In the codes of `raters` and `classes`."""
    batches: tuple[str, ...] = ()
    """A checksum of each batch that the history holds, so that a job run twice counts once."""

    def __repr__(self) -> str:
        return f"<Model of {len(self.raters):,} raters, {self.kind}>"

    @property
    def saved(self) -> Saved:
        return Saved(self.kind, self.classes)

    @classmethod
    def of(cls, found: Findings, previous: "Model | None" = None) -> "Model":
        """What a fit shows, with the absent raters of the model that it was `applied` from."""
        held, batch = previous.batches if previous else (), _checksum(found.ratings)
        if previous and batch in held:
            return previous
        history, raters = found.posterior.history(), _storable(found.ratings.raters)
        if previous is not None:
            absent = positions(previous.raters, raters) < 0
            code = np.where(absent, np.cumsum(absent) - 1, -1)
            past = found.kind.recoded(previous.history, previous.classes).renumbered(
                code, absent.sum()
            )
            history = history.followed_by(past, len(raters))
            raters = joined(raters, previous.raters.filter(absent))
        return cls(found.kind.name, raters, _storable(found.kind.classes), history, (*held, batch))

    def applied(self, ratings: Ratings) -> Ratings:
        """The ratings with the history of those of their raters whom the model knows."""
        self.saved.check(ratings.kind.name)
        kind, code = ratings.kind.with_classes(self.classes), positions(self.raters, ratings.raters)
        note = f"The saved model knows {(code >= 0).sum():,} of the {ratings.n_raters:,} raters."
        if (code < 0).all():
            note += f" Its ids look like {examples(self.raters.head(3))}."
        if len(new := kind.classes.filter(match(kind.classes, self.classes) < 0)):
            note += f" These classes are new to it: {examples(new)}."
        history = kind.recoded(self.history, self.classes).renumbered(code, ratings.n_raters)
        return replace(ratings, kind=kind, history=history).noting(note)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a zip of plain arrays in NumPy's format. One of them is a JSON header."""
        names = {"raters": self.raters.to_list(), "classes": self.classes.to_list()}
        header = {"format": FORMAT, "version": VERSION, "kind": self.kind, **names}
        header["batches"] = self.batches
        arrays = {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)}
        with atomic(path) as draft, draft.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, **arrays, **self.history._asdict())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Model":
        """Read what `save` wrote, in this release or an earlier one. No code in it is run."""
        if not isinstance(path, str | PathLike):
            raise InputError(f"a model is a path or a Model, not a {type(path).__name__}")
        try:
            with Path(path).expanduser().open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
                header = json.loads(stored["header"].tobytes())
                if header["format"] == FORMAT and header["version"] > VERSION:
                    raise InputError(
                        f"{path} has version {header['version']:d} of the model format, and this "
                        f"release reads up to {VERSION}: upgrade raterwise"
                    )
                raters, classes = pl.Series(header["raters"]), pl.Series(header["classes"])
                history = History(*(stored[name] for name in History._fields))
            model = cls(header["kind"], raters, classes, history, tuple(header.get("batches", ())))
            if header["format"] != FORMAT or not model._is_sound():
                raise ValueError(path)
        except InputError:
            raise
        except OSError as error:
            reason = error.strerror or error
            raise InputError(f"cannot read the model {path} ({reason}): check the path") from error
        except _DAMAGE as error:
            raise InputError(
                f"{path} is damaged, or is not a raterwise model: save it again with --save-model"
            ) from error
        return model

    def _is_sound(self) -> bool:
        distinct = all(
            ids.n_unique() == ids.count() == len(ids) for ids in (self.raters, self.classes)
        )
        return distinct and KINDS[self.kind].check_history(
            self.history, len(self.raters), self.classes
        )
