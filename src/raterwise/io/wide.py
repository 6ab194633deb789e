"""Tables with a row for each item and a column for each rater, or the other way round."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from raterwise.errors import InputError, examples
from raterwise.io import across, cells, columns, grids, questions, roles, scales
from raterwise.io.codes import Codebook, blanked
from raterwise.io.document import Document
from raterwise.io.grids import Grid
from raterwise.io.questions import Question, Reading
from raterwise.io.table import About, ReadOptions, Role, Table

LAYOUTS: dict[str, tuple[Role, Role]] = {
    "items-by-raters": ("item", "rater"),
    "raters-by-items": ("rater", "item"),
}
_LABEL, _RATER = "label", "(rater)"


def read_wide(documents: Sequence[Document], options: ReadOptions) -> Reading:
    if options.layout not in LAYOUTS:
        raise InputError(f"there is no layout {options.layout!r}: give {' or '.join(LAYOUTS)}")
    down, _ = LAYOUTS[options.layout]
    tables = [d for d in documents if len(d.columns) > 1 and not questions.is_gold(d)]
    # A codebook or a page of notes has no column in common with the ratings.
    widest = max(tables, key=lambda d: len(d.columns)).columns if tables else []
    used = [d for d in documents if d.named or (d in tables and any(map(d.has, widest)))]
    notes = questions.not_read([document for document in documents if document not in used])
    sheets = [_Sheet(document, options, notes) for document in used or documents]
    found = {name: role for sheet in sheets for name, role in sheet.roles.items()}
    where = sheets[0].document.name if len(sheets) == 1 else "the input"
    about, first = About(), sheets[0]
    # Where each row has an id of its own, what describes it need not be copied to its cells.
    if len(sheets) == 1 and first.about and first.ids.drop_nulls().is_unique().all():
        frame = roles.with_key(first.ids.alias(down), first.table.select(first.about))
        frame = frame.drop_nulls(down)
        about = About(by_item=frame) if down == "item" else About(by_rater=frame)
        described: Role = "about the item" if down == "item" else "about the rater"
        found = dict.fromkeys(first.about, described) | found
        first.about = []
    asked: list[Question] = []
    otherwise = ", or --columns '*' if each column is a rater"
    names = list(dict.fromkeys(name for sheet in sheets for name in sheet.asked))
    for name in names:
        rows, left_out = _rows([s for s in sheets if name in s.asked], name, options, notes)
        others = [s.asked[n] for s in sheets for n in s.asked if n != name]
        unused: dict[str, Role] = {column: "unused" for row in others for column in row.values()}
        free = [other for other in roles.others(rows) if other not in found]
        if asking := questions.asking_column(roles.Structure(rows), free, options):
            otherwise = questions.otherwise(found, asking, down == "rater")
        whole = Question(name, rows.clone, left_out=left_out, roles=unused)
        asked += questions.split(whole, asking, len(names) > 1)
    layout = f"wide, {options.layout}"
    return Reading(asked, notes, found, about, layout, where, otherwise, _thinned)


def _rows(
    sheets: list["_Sheet"], question: str, options: ReadOptions, notes: list[str]
) -> tuple[pl.DataFrame, dict[str, int]]:
    parts = [sheet.melted(question) for sheet in sheets]
    if len(parts) > 1:
        parts = questions.with_files(parts, [sheet.document for sheet in sheets])
    rows = cells.join(parts)
    label = rows["label"]
    coded = cells.is_code(label, options.missing)
    if label.dtype == pl.String:
        absent = cells.is_code(label, scales.NOT_NUMBERS) & ~coded
        others = label.filter(~coded & ~absent).drop_nulls().unique().str.strip_chars()
        if not others.cast(pl.Float64, strict=False).has_nulls():
            coded |= absent
        elif absent.any():
            found = examples(label.filter(absent).unique(maintain_order=True))
            notes.append(f"{found} was read as a label; give --missing if it means no rating.")
    rows = rows.with_columns(blanked(label, coded))
    rated = rows["label"].count()
    first = sheets[0].document
    rows = cells.with_ids(rows, Codebook(), first.written, first.name)
    return rows, {"missing code": int(coded.sum()), cells.NO_ID: rated - rows["label"].count()}


def _thinned(question: Question) -> Table:
    """Drop the empty cells, but for one of each item that nobody rated."""
    rows = question.rows()
    rated = rows.drop_nulls("label")
    unrated = rows.filter(pl.col("label").is_null())
    unrated = unrated.unique("item", keep="first", maintain_order=True)
    unrated = unrated.filter(~pl.col("item").is_in(rated["item"].implode()))
    return Table(pl.concat([rated, unrated]), left_out=question.left_out)


class _Sheet:
    """One wide table, sorted out.

    `asked` has each question's column for each rater or item. `beside` has those that go with each
    answer, such as how sure it is or who gave it, and `about` those that describe the rows.
    """

    def __init__(self, document: Document, options: ReadOptions, notes: list[str]) -> None:
        self.document, self.options, where = document, options, document.name
        self.down, self.role = down, role = LAYOUTS[str(options.layout)]
        if len(document.columns) < 2:
            raise InputError(f"{where} is not a wide table: it needs a column for each {role}")
        table = _without_summaries(document.select(document.columns), notes)
        table = table.drop(c.name for c in table if across.is_unnamed(c.name) and not c.count())
        if options.header and document.written:
            _refuse_headerless(table, document)
        picks = set(columns.picked(table.columns, options.columns, where))
        keys = _keys(table, document, down, getattr(options, down))
        if picks and not getattr(options, down) and not across.named_id(table, document, down):
            keys = [name for name in keys if name not in picks]
        table, boxes = grids.merge_boxes(table)
        self.table = table
        names = [n for n in table.columns if n not in keys and not columns.spelled(options.keep, n)]
        if keys and across.is_unnamed(table.columns[0]):  # The row numbers that pandas and R write.
            names = names[names[:1] == table.columns[:1] :]
        if picks:
            names = [name for name in names if boxes.get(name, [name])[0] in picks]
        asked, beside = self._questions(names, boxes)
        taken = [name for row in (*asked.values(), *beside.values()) for name in row.values()]
        if not taken:
            raise InputError(f"{where} has no column of ratings: check --layout and --{down}")
        if nameless := [name for name in taken if across.is_unnamed(name)]:
            raise InputError(f"in {where}, {nameless[0]} has no header: name its {role}")
        twice = [name.rpartition(" (")[0] for name in taken if name.endswith(" (2)")]
        document.refuse_repeated([*twice, *(taken if len(asked) == 1 else ())])
        placed = {*taken, *keys}
        others = [name for name in table.columns if name not in placed]
        if not keys and (key := self._spare_id(others, taken)):
            keys, others = [key], [name for name in others if name != key]
            if key != "index":
                notes.append(f"The {down}s are named by {key!r}; --{down} changes that.")
        if keys:
            ids = cells.joined_ids(table[keys], document.written) if keys[1:] else table[keys[0]]
        elif document.index is not None:
            ids = document.index.head(len(table))
        else:
            ids = pl.int_range(1, len(table) + 1, eager=True).cast(pl.String)
            notes.append(f"No column names the {down}s, so they were numbered from 1.")
        others = [name for name in others if table[name].count()]
        if picks and keys and set(keys) <= picks:
            others = [name for name in others if columns.spelled(options.keep, name)]
        elif others and not picks:
            notes.append(f"These columns were not taken as {role}s: {examples(others, 8)}.")
        found: dict[str, Role] = dict.fromkeys(keys, down)
        for question, row in (asked | beside).items():
            part: Role = "answer" if _RATER in beside else role
            if question in beside:
                part = "rater" if question == _RATER else "about the rating"
            found |= {box: part for name in row.values() for box in boxes.get(name, [name])}
        self.roles: dict[str, Role] = found | dict.fromkeys(beside, "about the rating")
        self.ids, self.asked, self.beside = ids, asked, beside
        self.about = keys * (len(keys) > 1) + others

    def _spare_id(self, others: list[str], taken: list[str]) -> str | None:
        """A column that holds no answers and can name the rows."""
        table, document = self.table, self.document
        others = [
            name
            for name in others
            if not (roles.is_incidental(name) or columns.hint(name) == "derived")
            and not (table[name].dtype.is_nested() or table[name].dtype.is_float())
        ]
        start = min(map(table.get_column_index, taken))
        front = [name for name in others if table.get_column_index(name) < start]
        codes = [name for name in others if across.is_code(table[name])]
        if unique := [name for name in [*front, *codes] if across.is_unique(table[name])]:
            return unique[0]
        may_join = self.down == "item" and document.index is None and not self.options.columns
        if may_join and len(front) > 1 and table.select(front).n_unique() >= 0.9 * len(table):
            raise InputError(
                f"in {document.name}, no one column names the items: give --item "
                f"{','.join(front)!r}, or the columns among those that do"
            )
        return None

    def _questions(self, names: list[str], boxes: dict[str, list[str]]) -> tuple[Grid, Grid]:
        """The columns of each question, and those that go with the answers."""
        table, role, options, grid = self.table, self.role, self.options, Grid()
        if (role == "rater" and not options.columns) or options.question:
            own = [name for name in names if columns.hint(name) != "derived"]
            grid = grids.grid(table, own, options.question)
        beside = {name: row for name, row in grid.items() if name and across.is_companion(name)}
        asked = {name or _LABEL: row for name, row in grid.items() if name not in beside}
        if slots := grids.slots(table, asked):
            beside[_RATER] = asked.pop(slots)
            return asked, beside
        if len(asked) > 1 and not grids.is_of_teams(asked):
            return asked, beside
        aside = {name for row in beside.values() for name in row.values()} if asked else set()
        names = [name for name in names if name not in aside]
        if not options.columns:
            names = across.answers(table, names, role, options, self.document.name)
        heads = {name: name for name in names}
        stems = [name for name in names if name in boxes]
        if len(stems) > 1 and len({name.partition("_")[2] for name in stems}) == 1:
            heads |= {name: name.partition("_")[0] for name in stems}  # The rest is the question.
        owners = {own: heads[n] for row in asked.values() for own, n in row.items() if n in heads}
        beside = {
            question: {owners[own]: name for own, name in row.items() if own in owners}
            for question, row in beside.items()
            if row.keys() & owners.keys()
        }
        return {_LABEL: {head: name for name, head in heads.items()}}, beside

    def melted(self, question: str) -> pl.DataFrame:
        table, heads, height = self.table, self.asked[question], len(self.table)
        label = _end_to_end([table[name] for name in heads.values()])
        # Of the empty cells, only enough stay to name every row and column.
        cell = np.arange(len(label))
        cell = cell[label.is_not_null().to_numpy() | (cell < height) | (cell % (height or 1) == 0)]
        column, row = np.divmod(cell, height or 1)
        names = pl.Series(list(heads))
        if self.document.numbered and not self.document.written and all(map(str.isdigit, heads)):
            names = names.cast(pl.Int64)
        rows = pl.DataFrame({self.down: self.ids.gather(row), self.role: names.gather(column)})
        label = cells.read_labels(label.gather(cell), self.document, self.options)
        rows = rows.select("item", "rater", label=label)
        blank = pl.repeat(None, height, eager=True)
        others = [table[name].gather(row) for name in self.about]
        for name, own in self.beside.items():
            values = _end_to_end([table[own[head]] if head in own else blank for head in heads])
            if name == _RATER:
                rows = rows.with_columns(rater=values.gather(cell))
            else:
                others.append(values.gather(cell).alias(name))
        return roles.beside(rows, others)


def _keys(table: pl.DataFrame, document: Document, role: str, name: str | None) -> list[str]:
    """The columns that name the rows, as far as is known before the answers are found."""
    if name is not None:
        return document.joined(name) or [columns.given(table.columns, name, role, document.name)]
    if named := across.named_id(table, document, role):
        return [named]
    return table.columns[:1] if across.counts_the_rows(table, document) else []


def _without_summaries(table: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    end, heads = len(table), [column for column in table[:, :2] if column.dtype == pl.String]
    found: list[str] = []
    while end > 2 and heads:
        name = next((head[end - 1] for head in heads if head[end - 1]), "")
        if not across.SUMMARY.fullmatch(name.strip()) or name in heads[0].head(end // 2):
            break
        found.insert(0, name)
        end -= 1
    if found:
        notes.append(f"The last rows were taken as summaries and left out: {examples(found)}.")
    return table[:end]


def _refuse_headerless(table: pl.DataFrame, document: Document) -> None:
    """Stop if the header is made of the answers below it."""
    names = [name.strip() for name in document.header[1:] if name.strip()][:200]
    if all(map(str.isdigit, names)) and len(names) > 1 and names == sorted(set(names), key=int):
        return
    below = {cell for column in table[:200, 1:201] for cell in column if isinstance(cell, str)}
    numbers = pl.Series(names, dtype=pl.String).str.contains(r"^-?\d+[.,]\d+$")
    if 2 * sum(name in below for name in names) > len(names) or (names and numbers.all()):
        raise InputError(
            f"the first row of {document.name} looks like ratings ({examples(names)}): "
            "give --no-header, or add a row of names"
        )


def _end_to_end(table: list[pl.Series]) -> pl.Series:
    """All the cells, column after column, in one type, with null for the blank ones."""
    if {column.dtype for column in table} != {pl.String()}:
        blank = pl.repeat(None, len(table[0]), eager=True)
        filled = (column if column.count() else blank for column in table)
        label = cells.join([column.to_frame("label") for column in filled])["label"]
        return label.fill_nan(None) if label.dtype.is_float() else label
    label = pl.concat(table, rechunk=True)
    return blanked(label, label.str.strip_chars() == "")
