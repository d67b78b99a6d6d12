"""Where a reply says outright what its answer is."""

import re

READ_CHARS = 2000  # of the text after a marker
_BOXED = re.compile(r"\\(?:boxed|fbox)\s*\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+)\}")
_TAGGED = re.compile(r"<(answer|final_answer|label)>([^<]*+)</\1>", re.IGNORECASE)
_ANSWER = "answer|réponse|respuesta|resposta|risposta|antwort|ответ"
_LABEL = "label|category|class|classification|intent|verdict|sentiment|choice|option|decision"
# “This answer is based on…” remarks on an answer that was given before.
_REMARK = re.compile(r"(?i)\Z|(?:based|helpful|rounded|consistent|supported|derived)\b")
_IS = r"(?:is|was|would be|should be|must be|est|es|é|è|ist|lautet)\b"


def _marker(nouns: str) -> re.Pattern[str]:
    in_a_sentence = (
        rf"(?<!wrong )(?<!incorrect )(?<!your )(?<![^\W_])(?:{nouns})[\"'*_]*+"
        rf"(?: ?[:=：]|(?: (?:to|for) (?:the|this|your) \w+| here)? {_IS}:?)"
    )
    as_a_heading = rf"^#*+[ *]*+(?:final )?(?:{nouns})[ *]*+$|####(?= ?[^\sa-z]+ *$)"
    unspaced = "(?:答案|答え|正解|回答|정답|คำตอบ)(?:应该|應該)?(?:[是为為は은]|คือ|(?=[:：]))[:：]?"
    return re.compile(rf"(?im)(?:{in_a_sentence}|{as_a_heading}|{unspaced})[\s*_]*+")


_MARKERS = _marker(_ANSWER), _marker(_LABEL)


def stated_answer(text: str, *, is_label: bool = False) -> str | None:
    """Return what follows the last “the answer is” or the like, or is last boxed or tagged.

    For a label, “category: …” and the like count too, where no answer is stated.
    """
    found = [(box.end(), box[1]) for box in _BOXED.finditer(text)]
    found += [(tag.end(), tag[2]) for tag in _TAGGED.finditer(text)]
    for marker in _MARKERS if is_label else _MARKERS[:1]:
        ends = [mark.end() for mark in marker.finditer(text)]
        found += [(end, text[end : end + READ_CHARS]) for end in ends[-20:]]
        if found := [item for item in found if not _REMARK.match(item[1])]:
            return max(found)[1].strip()
    return None
