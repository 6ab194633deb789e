"""What the name of a column suggests. `roles` and `scales` judge by what it holds."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import product
from typing import Literal

from raterwise.errors import InputError, examples


def _names(*tiers: str, suffixes: str = "") -> dict[str, int]:
    """Each name's rank. A tier precedes the next, and within a tier an id a name or a text."""
    ends = [*suffixes.split()[:1], "", *suffixes.split()[1:]]
    ranked = enumerate(product(tiers, ends))
    return {word + end: rank for rank, (tier, end) in ranked for word in tier.split()}


_USUAL = {
    "item": _names(
        "item",
        "task unit example instance sample object stimulus",
        "question",
        "document doc image img clip video audio sentence tweet post review record hit case",
        "subject file prompt",
        "id uid uuid",
        "text url input",
        "utterance utt segment essay patient study",
        suffixes="id name s no number",
    ),
    "rater": _names(
        "rater",
        "worker annotator judge labeler labeller coder performer assessor grader evaluator",
        "reviewer observer contributor respondent participant voter turker",
        "listener reader viewer radiologist pathologist panelist marker scorer",
        "user expert judgemodel",
        "model llm",
        suffixes="id name s email",
    ),
    "label": _names(
        "label",
        "labels answer rating annotation judgment judgement vote verdict winner preference",
        "score grade choice decision tags",
        "response class category tag value output prediction",
    ),
    "gold": _names(
        "gold truth groundtruth goldlabel truelabel goldanswer correctanswer golden goldstandard",
        "true correctlabel trueanswer expected",
    ),
    "question": _names(
        "question criterion criteria dimension aspect metric attribute", suffixes="id name"
    ),
}
_ROLES = {name: role for role in ("item", "rater", "label") for name in _USUAL[role]}
_SIDES = [("left", "right"), ("leftid", "rightid"), ("leftitem", "rightitem")]
_SIDES += [("itemleft", "itemright"), ("itema", "itemb"), ("item1", "item2"), ("modela", "modelb")]
_SIDES += [("systema", "systemb"), ("leftmodel", "rightmodel"), ("modelleft", "modelright")]
_SIDES += [("winner", "loser")]
_REMARK = re.compile(
    r"comment|feedback|remark|(?<![a-z])(notes?|reason(s|ing)?)(?![a-z])|explanation|rationale"
    r"|justification",
    re.I,
)

Hint = Literal["time", "measure", "round", "status", "derived", "filing", "condition", "content"]
_HINTS: dict[Hint, str] = {
    # When the rating was given.
    "time": r"(.* )?(time ?stamp|date( ?time)?|(creat|updat|submitt|modifi)ed)( .*)?|.*ed (at|on)"
    r"|((submit|start|end|finish) )?time|when",
    # How sure or how quick the rater was, or where the rating came in their run.
    "measure": r"(.* )?(conf|confidence|(un)?certainty|sure(ness)?|prob|probability|logprobs?"
    r"|seconds|secs?|minutes|time|duration|elapsed|latency|rt|cost|tokens|order|position)( .*)?"
    r"|.+ ms",
    # Which of several goes at the same thing it was.
    "round": r"(round|rep|repeat|repetition|replicate|run|attempt|seed|trial|iteration|pass|take)"
    r"( (id|no|number|index|idx))?",
    "status": r"(.* )?(status|state)|(review|approval|qa|qc)( result)?"
    r"|(is |was )?(rejected|excluded?|discarded|approved)",
    # Worked out from the ratings, or the truth.
    "derived": r"(.* )?(mean|average|avg|median|total|sum|majority|consensus|final|adjudicat\w+"
    r"|resolved|aggregated?|(dis)?agree(d|ment)?|differ(ence)?|diff|same|match|unanimous|sd|std|stdev"
    r"|deviation|variance|kappa|d?mos|ci|count|gold|truth)( .*)?|(n|num) (\w+s)",
    # Where the row is filed.
    "filing": r"(.* )?(id|idx|index|no|nr|num|number|length|len|year)|unnamed \d+"
    r"|(which )?(batch|split|fold|list|block|row|page|set|turn)",
    "condition": r"(.* )?(condition|arm|modality|treatment|phase|session|scenario|setting)",
    # What was shown, or who made it.
    "content": r"(.* )?(text|sentence|prompt|question|instruction|input|output|response|source"
    r"|target|reference|context|title|url|file|model|system|category|topic|domain|language|lang"
    r"|type|group|genre|difficulty|level)( (\d+|[a-d]|name))?",
}
_PATTERNS = {hint: re.compile(pattern) for hint, pattern in _HINTS.items()}
_MAKER = re.compile(r"(model|system|llm|agent|response|answer|output)( (id|name))?")
_JUDGE = re.compile(r"human|crowd|novice|llm|ai|auto|gpt|claude|gemini|llama|mistral|qwen|deepseek")

_ABOUT_THE_RATER = re.compile(
    r"^\W*((what is|what's|enter|please enter) )?(your )?(first |last |full |user)?"
    r"(name|age|gender|sex|e-?mail( address)?|total score|score|team|experience|expertise"
    r"|education|nationality|native[ _](language|speaker))\W*$"
    r"|\b(your (age|gender|nationality|occupation|(native|first) language)|how old are you"
    r"|years of experience|(you|I) (consent|agree to (take part|participate))|^consent$"
    r"|(prolific|worker|participant)[ _]?p?id)\b",
    re.I,
)


def fold(name: str) -> str:
    """A name without its case and the spaces around it."""
    return name.strip().casefold()


@lru_cache(maxsize=4096)
def _bare(name: str) -> str:
    return re.sub(r"[\s_.\-]", "", name).casefold()


def words(name: str) -> list[str]:
    """The words and numbers of a name, in lower case: `workTime_2` has work, time and 2."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@lru_cache(maxsize=4096)
def hint(name: str) -> Hint | None:
    """What a column of this name is likely to be, other than an id or an answer."""
    spaced = " ".join(words(name))
    return next((hint for hint, pattern in _PATTERNS.items() if pattern.fullmatch(spaced)), None)


def is_maker(name: str) -> bool:
    """Does the column say which of several outputs for one input was rated?"""
    return bool(_MAKER.fullmatch(" ".join(words(name))))


def mentions_rater(name: str) -> bool:
    """Is it a name such as `reader 2`, `label_expert` or `gpt4`?"""
    return any(
        (_ROLES.get(word) == "rater" and not is_maker(word)) or _JUDGE.fullmatch(word)
        for word in words(name)
    )


def ends_as_rater(name: str) -> bool:
    """Is it a name such as `mturk_worker_id` or `rated by`?"""
    spaced = words(name)
    if spaced[-1:] in (["by"], ["to"]):
        return bool(re.fullmatch(r"(rat|annotat|labell?|cod|grad|scor|judg|assign)ed", spaced[0]))
    last = (
        spaced[-2:-1] if spaced[-1:] in (["id"], ["name"], ["code"], ["initials"]) else spaced[-1:]
    )
    personal = "rater" in roles(last) and last[0] not in ("user", "model", "llm", "expert")
    return personal and spaced[0] not in ("n", "num", "number", "is", "total")


def roles(names: Iterable[str]) -> set[str]:
    """Which of item, rater and label the names usually stand for."""
    return {_ROLES[name] for name in map(_bare, names) if name in _ROLES}


def is_about_the_rater(name: str) -> bool:
    """Does the name, or a survey's question, ask who is answering?"""
    return bool(_ABOUT_THE_RATER.search(name))


def is_remark(name: str) -> bool:
    """Does the name suggest a box for free text?"""
    return bool(_REMARK.search(name))


def spelled(columns: Sequence[str], name: str) -> str | None:
    """The column of this name, in any case."""
    if name in columns:
        return name
    return next((column for column in columns if fold(column) == fold(name)), None)


def given(columns: Sequence[str], name: str, role: str, where: str) -> str:
    """The column that the user named for a role."""
    if column := spelled(columns, name):
        return column
    listed = examples(columns, 12)
    raise InputError(f"{where} has no column {name!r}: give --{role} one of {listed}")


def picked(columns: Sequence[str], patterns: Sequence[str], where: str) -> list[str]:
    """The columns that `--columns` names, whole, by a pattern or as a list with commas."""
    found: set[str] = set()
    for pattern in patterns:
        for part in [pattern] if spelled(columns, pattern) else pattern.split(","):
            exact = spelled(columns, part)
            matches = [exact] if exact else [c for c in columns if fnmatchcase(fold(c), fold(part))]
            if not matches:
                raise InputError(
                    f"{where} has no column like {part!r}: give --columns names or patterns "
                    f"among {examples(columns, 12)}"
                )
            found.update(matches)
    return [column for column in columns if column in found]


def usual(columns: Sequence[str], role: str) -> list[list[str]]:
    """The columns that have a usual name for the role, in groups, the likeliest first."""
    ranks = {column: _USUAL[role].get(_bare(column), -1) for column in columns}
    return [[c for c in ranks if ranks[c] == rank] for rank in sorted({*ranks.values()} - {-1})]


def likely(columns: Sequence[str], role: str) -> list[str]:
    """All the columns that have a usual name for the role, the likeliest first."""
    return [name for group in usual(columns, role) for name in group]


def find(
    columns: Sequence[str], role: str, name: str | None, where: str, fix: str = ""
) -> str | None:
    """The column for a role: the one that the user named, or else the likeliest."""
    if name is not None:
        return given(columns, name, role, where)
    if not (groups := usual(columns, role)):
        return None
    if len(groups[0]) > 1:
        either, fix = examples(groups[0], 6), fix or f"choose with --{role}"
        raise InputError(f"in {where}, the {role} could be any of {either}: {fix}")
    return groups[0][0]


def sides(columns: Sequence[str]) -> tuple[str, str] | None:
    """The two columns that hold what was compared, in a table of comparisons."""
    bare = {_bare(column): column for column in columns}
    return next(((bare[a], bare[b]) for a, b in _SIDES if a in bare and b in bare), None)
