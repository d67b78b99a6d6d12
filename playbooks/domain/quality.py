"""The quality gates that a bullet's text must pass."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from playbooks.domain.errors import Invalid
from playbooks.domain.text import without_quotations


class QualityGate(StrEnum):
    LENGTH = "length"
    ACTIONABLE = "actionable"
    VAGUE = "vague"
    PLACEHOLDER = "placeholder"
    SECRET = "secret"
    STRUCTURE = "structure"
    DUPLICATE = "duplicate"


@dataclass(frozen=True)
class QualityFault:
    gate: QualityGate
    message: str

    def __str__(self) -> str:
        return f"Quality gate “{self.gate}”: {self.message}"


class GateFailed(Invalid):
    code = "quality_gate"

    def __init__(self, findings: Sequence[QualityFault | str], *, field: str = "content") -> None:
        super().__init__(" ".join(map(str, findings)), field=field)


@dataclass(frozen=True)
class Lengths:
    shortest: int = 15
    longest: int = 300


# The wording rules look for English phrases, so text in another language never trips them.
_VAGUE = re.compile(
    r"\b(?:be (?:very |extra |more )?(?:careful|mindful|cautious)|do your best|try harder"
    r"|(?:use|follow|apply) (?:good |the )?best practices|use (?:good judge?ment|common sense)"
    r"|as appropriate|and so on|you (?:may|might) want to)\b"
    r"|(?:^|(?<=[.!?] ))(?:consider|maybe|perhaps|think about)\b",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"^(?:no (?:\w+ ){0,2}(?:changes?|updates?|actions?|lessons?|bullets?|improvements?)"
    r"(?: (?:is|are|was|were))? (?:needed|required|necessary)(?: here| at this time)?"
    r"|(?:there is )?nothing (?:new )?to (?:add|change|learn|improve)(?: here)?"
    r"|(?:this|that|it|everything|the \w+(?: \w+)?) (?:is|are|was|were|looks?|seems?) "
    r"(?:all |already |very |really |quite )?"
    r"(?:good|bad|fine|nice|great|ok|okay|correct|right|wrong|important|interesting|helpful)"
    r"(?: \w+){0,3})[.!]*$",
    re.IGNORECASE,
)
# Lower-case "todo" is a Spanish word, so it counts only with a colon.
_PLACEHOLDER = re.compile(
    r"\b(?:TODO|TBD)\b"
    r"|(?i:\btodo:|\bfixme\b|\blorem ipsum\b"
    r"|[<\[](?:insert|placeholder|fill in)\b[^>\]]{0,80}[>\]])"
)
# The prompt does not indent a bullet's further lines.
_POSES_AS_PLAYBOOK = re.compile(r"\n(?:#{2,3} |- \[[^\]\n]{2,}\] )")
_SECRETS = {
    "an API key": re.compile(
        r"\b(?:sk-[\w-]{20,}|[sr]k_(?:live|test)_\w{16,}|pbd_[\w-]{20,}|gh[pousr]_\w{30,}"
        r"|github_pat_\w{30,}|xox[abpr]-[\w-]{10,}|AKIA[A-Z0-9]{16}|AIza[\w-]{30,}|hf_\w{30,})",
        re.ASCII,
    ),
    "a private key": re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----"),
    "a signed token": re.compile(r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}"),
    "a password": re.compile(
        r"://[^\s/:@]+:[^\s/@]+@"
        r"|\b(?:password|passwd|secret|api[_ -]?key|token)\s*[:=]\s*['\"]?"
        r"(?=[^\s(\[]*\d)[^\s(\[]{8,}",
        re.IGNORECASE,
    ),
}


def inspect(
    content: str, lengths: Lengths, *, duplicate_of: str | None = None
) -> list[QualityFault]:
    """Every gate that the text fails. `duplicate_of` is the id of a live bullet that equals it."""
    own_words = without_quotations(content).strip()  # a quoted customer may be vague
    findings = []

    def fail(gate: QualityGate, message: str) -> None:
        findings.append(QualityFault(gate, message))

    size = f"this bullet has {len(content):,} characters"
    if len(content) > lengths.longest:
        fail(QualityGate.LENGTH, f"{size}; the limit is {lengths.longest}.")
    elif len(content) < lengths.shortest:
        fail(QualityGate.LENGTH, f"{size}; it needs at least {lengths.shortest}.")
    if _says_nothing(content):
        fail(QualityGate.ACTIONABLE, "it gives the model nothing to act on.")
    if vague := _VAGUE.search(own_words):
        fail(QualityGate.VAGUE, f"“{vague[0]}” does not say what to do, or when.")
    if placeholder := _PLACEHOLDER.search(own_words):
        fail(QualityGate.PLACEHOLDER, f"“{placeholder[0]}” marks unfinished text.")
    for kind, pattern in _SECRETS.items():
        if pattern.search(content):
            fail(
                QualityGate.SECRET, f"it seems to hold {kind}, which every prompt would then carry."
            )
    if _POSES_AS_PLAYBOOK.search(content):
        message = "one of its lines would read as a heading or another bullet in the prompt."
        fail(QualityGate.STRUCTURE, message)
    if duplicate_of:
        fail(QualityGate.DUPLICATE, f"bullet {duplicate_of} already says this.")
    return findings


def wording_flags(content: str) -> list[str]:
    """The gates failed that depend on nothing but the text, and so can be stored with it."""
    return list(dict.fromkeys(f.gate.value for f in inspect(content, Lengths(0, len(content)))))


def _says_nothing(content: str) -> bool:
    words = re.findall(r"\w+", content.casefold())
    repeats_itself = len(words) >= 4 and len(set(words)) == 1
    return not any(map(str.isalpha, content)) or repeats_itself or bool(_REMARK.match(content))
