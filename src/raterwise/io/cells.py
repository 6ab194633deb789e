"""What people write in cells: lists of tags, local numbers, codes for no rating, padded ids."""

from collections.abc import Sequence
from functools import partial

import polars as pl
from polars.datatypes import DataTypeClass

from raterwise.errors import InputError
from raterwise.io import regions
from raterwise.io.codes import Codebook, blanked
from raterwise.io.columns import fold
from raterwise.io.document import Document
from raterwise.io.records import literal, text_column
from raterwise.io.table import ReadOptions
from raterwise.io.text import any_starts

TAGS = pl.List(pl.String)
NO_ID = "no item or rater"

_DECIMAL_COMMA = r"^[+-]?(\d*|\d{1,3}([.\s]\d{3})+),\d+([eE][+-]?\d+)?$"
_GROUPED = r"^[+-]?[1-9]\d{0,2}(MARK\d{3})+"


def spread(column: pl.Series, distinct: pl.Series, values: pl.Series) -> pl.Series:
    """Give each row the value that was worked out for its distinct cell."""
    return values.gather(column.cast(pl.Enum(distinct)).to_physical()).alias(column.name)


def as_tags(label: pl.Series) -> pl.Series:
    """Make each single label a list of one."""
    if label.dtype == pl.List:
        return label
    cell = pl.col(label.name)
    return label.to_frame().select(pl.when(cell.is_not_null()).then(pl.concat_list(cell)))[:, 0]


def read_lists(label: pl.Series) -> pl.Series:
    """Read a column that holds lists, as JSON or Python writes them, as tags."""
    if label.dtype != pl.String or not any_starts(label, "["):
        return label
    distinct = label.drop_nulls().unique()
    lists = [literal(cell) if cell.startswith("[") else [cell] for cell in distinct]
    if any(type(tags) is not list or {list, dict} & set(map(type, tags)) for tags in lists):
        return label
    return spread(label, distinct, pl.Series(list(map(text_column, lists)), dtype=TAGS))


def split_tags(label: pl.Series, *marks: str) -> pl.Series:
    """Split answers that were joined by a mark, if most of their parts also occur elsewhere."""
    distinct = label.drop_nulls().unique()
    for mark in marks:
        joined = distinct.str.contains(mark, literal=True)
        if joined.any():
            parts = distinct.str.split(mark).explode().str.strip_chars()
            inside = distinct.filter(joined).str.split(mark).explode().str.strip_chars().unique()
            known = inside.is_in(parts.filter(parts.is_duplicated()).implode())
            alone = inside.is_in(distinct.filter(~joined).implode())
            if 2 * known.sum() >= len(inside) and alone.sum() + known.all() > 1:
                return label.str.split(mark).list.eval(pl.element().str.strip_chars())
    return label


def read_numbers(label: pl.Series, delimiter: str | None, where: str) -> pl.Series:
    """Rewrite numbers that have a decimal comma, or commas between thousands."""
    # No number starts with one of these characters, and that is far quicker to see than a comma.
    if label.dtype != pl.String or label.is_between(pl.lit(":"), pl.lit("~")).all():
        return label
    if not label.str.contains(",", literal=True).any():
        return label
    distinct = label.drop_nulls().unique()
    cells = distinct.str.strip_chars()
    commas = cells.str.contains(",", literal=True)
    decimal = cells.str.contains(_DECIMAL_COMMA)
    thousands = cells.str.contains(_GROUPED.replace("MARK", ",") + r"(\.\d+)?$")
    if decimal.equals(commas) and (delimiter == ";" or not thousands.equals(commas)):
        number = decimal | cells.str.contains(_GROUPED.replace("MARK", r"\.") + "$")
        plain = cells.str.replace_all(r"[.\s]", "").str.replace(",", ".", literal=True)
    elif thousands.equals(commas):
        if delimiter == "\t" and decimal.equals(commas) and not cells.str.contains(r"\d\.\d").any():
            raise InputError(
                f"in {where}, the comma of {cells.filter(commas)[0]!r} could mark decimals or "
                "thousands: write numbers with a decimal point and no grouping"
            )
        number, plain = thousands, cells.str.replace_all(",", "", literal=True)
    else:
        return label
    return spread(label, distinct, plain.zip_with(number, distinct))


def is_code(label: pl.Series, codes: Sequence[str]) -> pl.Series:
    """Mark the cells that hold one of the codes. The code -1 also stands for -1.0."""
    if not codes or label.dtype.is_nested():
        return pl.repeat(False, len(label), eager=True)
    wanted, distinct = pl.Series(codes).str.strip_chars(), label.drop_nulls().unique()
    cells = distinct.cast(pl.String).str.strip_chars()
    by_value = cells.cast(pl.Float64, strict=False).is_in(as_numbers(wanted).drop_nulls().implode())
    same = cells.is_in(wanted.implode()) | by_value
    return label.is_in(distinct.filter(same).implode()).fill_null(False)


def without_codes(label: pl.Series, codes: Sequence[str]) -> pl.Series:
    return blanked(label, is_code(label, codes)) if codes else label


def clean_ids(ids: pl.Series, written: bool) -> pl.Series:
    """Make blank ids null. In a file, `ana ` is `ana` if that occurs too; other ids stay exact."""
    if ids.dtype.is_float():
        return ids.fill_nan(None)
    if ids.dtype != pl.String:
        return ids
    # What is empty or starts with a space sorts before `!`.
    if not ((ids < "!") | ids.str.ends_with(" ") if written else ids == "").any():
        return ids
    distinct = ids.drop_nulls().unique()
    trimmed = distinct.str.strip_chars()
    merged = trimmed.zip_with(trimmed.is_duplicated() & written, distinct)
    return spread(ids, distinct, blanked(merged, trimmed == ""))


def joined_ids(parts: pl.DataFrame, written: bool) -> pl.Series:
    """One id made of several columns."""
    ids = (clean_ids(part, written) for part in parts)
    return pl.select(pl.concat_str(ids, separator=" | ")).to_series()


def with_ids(rows: pl.DataFrame, codebook: Codebook, written: bool, where: str) -> pl.DataFrame:
    """Keep the rows that have every id."""

    def cleaned(ids: pl.Series) -> pl.Series:
        if ids.dtype.is_nested() or ids.dtype in (pl.Object, pl.Binary):
            raise InputError(
                f"in {where}, the {ids.name} column holds {ids.dtype.base_type()} values: "
                "ids must be text or numbers"
            )
        return clean_ids(ids, written)

    names = [name for name in rows.columns if name in ("item", "rater", "left", "right")]
    for name in names:
        rows = codebook.change(rows, name, cleaned)
    return rows.drop_nulls(names) if any(rows[name].has_nulls() for name in names) else rows


def join(parts: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Stack the rows of several files. A column whose type differs between them becomes text."""
    parts = [part for part in parts if len(part)] or parts[:1]
    shaped = [part["label"] for part in parts if "label" in part and regions.fields(part["label"])]
    if shaped:
        labels = regions.alike([part["label"] for part in parts], shaped[0])
        parts = [part.with_columns(label) for part, label in zip(parts, labels, strict=True)]
    if tags := any("label" in part and part["label"].dtype == pl.List for part in parts):
        parts = [part.with_columns(as_tags(part["label"])) for part in parts]
    for name in dict.fromkeys(name for part in parts for name in part.columns):
        types = {part[name].dtype for part in parts if name in part} - {pl.Null()}
        if len(types) > 1 and not all(dtype.is_numeric() for dtype in types):
            text = partial(pl.Series.cast, dtype=TAGS) if name == "label" and tags else as_strings
            parts = [p.with_columns(text(p[name]).alias(name)) if name in p else p for p in parts]
    return pl.concat(parts, how="diagonal_relaxed")


def is_plain(dtype: pl.DataType | DataTypeClass) -> bool:
    """Can polars write such values as text?"""
    return not dtype.is_nested() and dtype not in (pl.Object, pl.Binary, pl.Duration)


def as_strings(column: pl.Series) -> pl.Series:
    """Any column as text."""
    if column.dtype == pl.String:
        return column
    if is_plain(column.dtype):
        return column.cast(pl.String)
    return text_column(column.to_list()).alias(column.name)


def as_ids(column: pl.Series) -> pl.Series:
    """As text, so that 7 in a frame is 7 in a file."""
    text = as_strings(column)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def as_numbers(column: pl.Series) -> pl.Series:
    """Any column as numbers, with null for the cells that are none."""
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column.cast(pl.Float64)
    text = as_strings(column).str.strip_chars(" %").str.replace(",", ".", literal=True)
    return text.cast(pl.Float64, strict=False).fill_nan(None)


def word(column: pl.Series) -> pl.Series:
    """A status or a flag in lower case."""
    distinct = column.drop_nulls().unique()
    return spread(column, distinct, distinct.str.strip_chars().str.to_lowercase())


def read_labels(label: pl.Series, document: Document, options: ReadOptions) -> pl.Series:
    """Turn a column of a plain table into labels, numbers, lists of tags, or regions."""
    if options.verbatim:
        return label
    if (marked := regions.read(label)) is not None:
        return marked
    if label.dtype == pl.Array:
        label = label.arr.to_list()
    inner = label.dtype.inner if isinstance(label.dtype, pl.List) else label.dtype
    if not is_plain(inner):
        raise InputError(
            f"in {document.name}, the labels are {inner.base_type()} values: "
            "give text, numbers, or lists of tags, spans or shapes, and probabilities of classes "
            "as --predictions"
        )
    if label.dtype.is_float():
        return label.fill_nan(None)
    if document.written:
        several = fold(label.name) in ("tags", "labels")
        label = read_numbers(read_lists(label), document.delimiter, document.name)
        if several and label.dtype == pl.String:
            return split_tags(label, ";", "|", ",")
    return label
