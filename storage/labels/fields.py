"""The fields beside a label's place and box: a table's other columns, or an export's attributes.

One that could change what the label means is honoured or refused. The rest are the user's notes.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from models.errors import UserError
from storage.core.table import column_name
from storage.labels.raw import CONFIRMED, LABELLED_BY, RawLabel, is_receiver, receiver_class

SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
HELD_OUT = {"test", "testing", "val", "valid", "validation", "dev", "eval", "holdout", "held out", "held-out"}
SPLIT_NAMES = r"(data_?)?(sub)?set|(\w+_)?split|partition|train_?(or_)?test|test_train|fold|phase|usage|use"
CLASS_NAMES = r"(class|label|category|role)(_?(name|id))?"
AUTHOR_NAMES = r"(labell?ed|annotated|created|made)_by|annotator|labell?er|author|source|origin"
MODELS = r"(model|auto|automatic|detector|predicted|prediction)\b.*"

NO = r"0|0\.0|false|no|n|f"
LEFT_OUT = "asks to leave this label out; delete the label"
# A field's name, the values that change nothing, and what any other means.
ONLY_IF = (
    (
        r"(is_?)?(ignored?|excluded?|skip(ped)?|deleted?|removed?|rejected|discard(ed)?|invalid|crowd|outside)",
        NO,
        LEFT_OUT,
    ),
    (r"(is_?)?(included?|use|keep|valid|accepted|receiver)", rf"(?!({NO})$).*", LEFT_OUT),
    (r"status|state", r"(?!rejected|deleted|ignored?|excluded?|skip|invalid).*", LEFT_OUT),
    (
        r"(is_?)?(test|train|val|validation|hold_?out|held_?out)(ing)?(_?set)?",
        "",
        'may give the split; give it as "split", train or test',
    ),
    (r"(\w+_)?units?", r"px|pixels?|s|sec|seconds?", "gives another unit; write pixels and seconds"),
    (r"(is_?)?(normali[sz]ed|relative)", NO, "says that the box is not in pixels; write pixels"),
    (
        r"b?box_?(format|mode)|anchor",
        r"xywh|coco|top.?left",
        "gives the box another way; write its top left corner and size",
    ),
    (
        r"rotation|(time_)?offset(_m?s)?|[xy]_offset|offset_[xy]|crop_[xy]",
        r"0+([.,]0*)?",
        "would move the label; apply it",
    ),
    (r"scale(_factor)?", r"1([.,]0*)?", "would move the label; apply it"),
)


def with_fields(labels: Sequence[RawLabel], file: str) -> list[RawLabel]:
    """The receivers' labels, with what their `extra` fields say of the split and of who made them."""
    values: dict[str, set[str]] = defaultdict(set)
    for label in labels:
        for title, text in label.extra.items():
            values[title] |= {text.lower()} - {""}
    kept = list(labels)
    for title, found in values.items():
        if re.fullmatch(CLASS_NAMES, column_name(title)):
            receiver = receiver_class(found, (), f'{file}, column "{title}",', ", or rename the column")
            kept = [
                each for each in kept if not each.extra.get(title) or is_receiver(each.extra[title], receiver)
            ]
    for title, found in values.items():
        name = column_name(title)
        if _gives_split(name, found):
            kept = [_with_split(label, title) for label in kept]
        elif re.fullmatch(AUTHOR_NAMES, name):
            kept = [_with_author(label, title) for label in kept]
        else:
            _check_harmless(kept, title)
    return kept


def _gives_split(name: str, found: set[str]) -> bool:
    """Under another name the values decide: a "set" may be the third, and a "session" may be training."""
    words = HELD_OUT | set(SPLITS)
    if re.fullmatch(SPLIT_NAMES, name):
        return name == "split" or bool(found & words)
    return found <= words and bool(found - {"training"}) and not name.startswith(("note", "comment"))


def _error(label: RawLabel, title: str, problem: str) -> UserError:
    return UserError(f'{label.origin}, column "{title}": "{label.extra[title]}" {problem}.')


def _without(label: RawLabel, title: str) -> dict[str, str]:
    return {each: text for each, text in label.extra.items() if each != title}


def _with_split(label: RawLabel, title: str) -> RawLabel:
    text = label.extra.get(title, "").lower()
    if text and text not in SPLITS:
        raise _error(label, title, "is no split; write train or test")
    if text and label.split not in ("", SPLITS[text]):
        raise _error(label, title, f"contradicts the label's other split, {label.split}; keep one")
    return replace(label, split=SPLITS.get(text, label.split), extra=_without(label, title))


def _with_author(label: RawLabel, title: str) -> RawLabel:
    text = label.extra.get(title, "").lower()
    if re.fullmatch(MODELS, text):
        raise _error(
            label,
            title,
            "says that a model found this pass, so it is no ground truth; confirm it with "
            "`egopass label WORKDIR`, and give the labels.csv which that page saves",
        )
    is_confirmed = text in (CONFIRMED, "semi-auto")
    return replace(
        label,
        labelled_by=CONFIRMED if is_confirmed else label.labelled_by,
        extra=_without(label, title) if is_confirmed or column_name(title) == LABELLED_BY else label.extra,
    )


def _check_harmless(labels: Sequence[RawLabel], title: str) -> None:
    for names, harmless, problem in ONLY_IF:
        if re.fullmatch(names, column_name(title)):
            for label in labels:
                if (text := label.extra.get(title)) and not re.fullmatch(harmless, text.lower()):
                    raise _error(label, title, f"{problem}, or rename the column if it means something else")
