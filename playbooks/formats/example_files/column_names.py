"""What a column's name says about what it holds."""

import re
from collections.abc import Collection

from playbooks.domain.examples import CONVERSATION

EXPORT_SPLIT = "__split"  # this column marks a file as one of our exports
# A name in one group outranks any in the next: `expected` beside `output` is plain.
SURELY_EXPECTED = {
    *("expected", "expectedoutput", "expectedanswer", "ideal", "groundtruth", "gold"),
    *("bestanswer", "correctanswer", "goldanswer", "goldlabel", "answerkey", "preferredoutput"),
}
LIKELY_EXPECTED = {
    *("label", "answer", "category", "intent", "class", "target", "output", "completion"),
}
MAYBE_EXPECTED = {"answers", "labels", "response", "reply", "solution", "chosen", "referenceanswer"}
# These are taken, with a warning, only where no other column is left.
EXPECTED_IF_ALONE = {
    *("team", "queue", "department", "route", "topic", "tag", "tags", "sentiment", "emotion"),
    *("summary", "translation", "sql", "result", "verdict", "decision", "priority", "reference"),
}
GROUPINGS = {"category", "class", "intent"}  # which may sort the questions, and answer nothing
INPUTS = {
    *("input", "inputs", "text", "question", "prompt", "query", "message", "utterance"),
    *("messages", CONVERSATION, "conversations"),
}
OPTION_LISTS = {"choices", "options", "endings", "candidates", "answerchoices", "answeroptions"}
TOOL_LISTS = {"tools", "functions"}
# Unless they are asked for, these never reach the student: they may give the answer away.
PROSE = {
    *("description", "note", "notes", "comment", "comments", "remark", "remarks"),
    *("explanation", "rationale", "reasoning", "prediction", "labeltext", "labelname"),
    *("exp", "justification", "cot", "cotcontent", "chainofthought", "thinking"),
}
_COMPANIONS = {"context", "passage", "document", "instruction", "subject"}
_OPTION = re.compile(r"(?:option|opt|op|choice|ending|sol)_?(?:[a-j]|\d)|(?:answer)?[a-j]")
_ABOUT_THE_ANSWER = re.compile(
    r"(?:in)?correct|(?:right|wrong|best|true|final|reference|ideal|other)(?:answer|option|choice)"
    r"|gold(?:en)?(?:answer|label)|groundtruth|expected|distractor|answer(?:s|idx|index|text|alias)"
    r"|(?:solution|rejected|nonpreferredoutput|aliases)\Z"
)
_ENDS_AS_AN_ANSWER = re.compile(r"(?:answers?|response|reply|solution|output|correct|truth)\Z")
_BOOKKEEPING = {
    *("id", "uuid", "index", "idx", "column1", "unnamed0", "meta", "metadata"),
    *("createdat", "updatedat", "annotator", "datasetname"),
}
_ID_OR_METADATA = re.compile(r"^__|(?i:^metadata[.:_]|[\s_.-]id$)|[a-z]I[dD]$")


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def is_known(cells: Collection[str]) -> int:
    """How many of an input's name and an answer's name stand among these: 0, 1 or 2."""
    if EXPORT_SPLIT in cells:
        return 2
    names = {plain(cell) for cell in cells if len(cell) < 40}
    has_answer = not names.isdisjoint(SURELY_EXPECTED | LIKELY_EXPECTED | {"expected1"})
    return has_answer + (not names.isdisjoint(INPUTS))


def is_bookkeeping(name: str) -> bool:
    return plain(name) in _BOOKKEEPING or bool(_ID_OR_METADATA.search(name))


def is_expected_field(name: str) -> bool:
    """Such as “Expected team”. “expected 2” is more likely another right answer."""
    return bool(re.match(r"expected\D", plain(name)))


def is_companion(name: str, columns: Collection[str]) -> bool:
    """Whether it is part of what is asked, beside a plain input: a context, tools or an option."""
    if _OPTION.fullmatch(plain(name)):
        return sum(bool(_OPTION.fullmatch(plain(other))) for other in columns) > 1
    return plain(name) in _COMPANIONS | OPTION_LISTS | TOOL_LISTS


def tells_the_answer(name: str) -> bool:
    """Such as “answer”, “Correct Answers” or “distractor1”."""
    key = plain(name)
    return key in SURELY_EXPECTED | {"answer", "label"} or bool(_ABOUT_THE_ANSWER.match(key))


def may_be_the_answer(name: str) -> bool:
    """Such as “Model answer” or “response”, which may as well be an input to be graded."""
    return bool(_ENDS_AS_AN_ANSWER.search(plain(name)))
