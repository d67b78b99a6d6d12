"""Which scripts an embedding model can read, as its tokenizer shows."""

from typing import TYPE_CHECKING

import regex

if TYPE_CHECKING:
    from tokenizers import Tokenizer

LEAST_SHARE = 0.2  # of a text's letters, by their bytes. Less is a name or a quotation

# Everyday words, and the most tokens a character that a model takes for them if it knows them.
_SAMPLES = {
    r"\p{Han}": ("请确认订单问题", 1.3),
    r"\p{Hiragana}\p{Katakana}ー": ("パスワードを確認してください", 1.0),
    r"\p{Hangul}": ("주문 번호를 확인하세요", 0.9),
    r"\p{Cyrillic}": ("пожалуйста проверьте номер заказа", 0.6),
    r"\p{Greek}": ("παρακαλώ ελέγξτε τον αριθμό", 0.6),
    r"\p{Arabic}": ("يرجى التحقق من رقم الطلب", 0.6),
    r"\p{Hebrew}": ("בבקשה לבדוק את המספר", 0.6),
    r"\p{Thai}": ("กรุณาตรวจสอบหมายเลข", 0.8),
    r"\p{Devanagari}": ("कृपया अपना नंबर देखें", 0.6),
}
_RARER = r"\p{Devanagari}"  # a model that reads this one is taken to read those not listed
_NOT_LETTERS = regex.compile(r"[^\p{L}\p{M}]+")


class UnreadScripts:
    """Finds the text in scripts that a model reads only as unknown tokens or single letters."""

    def __init__(self, tokenizer: "Tokenizer") -> None:
        unread = [script for script, sample in _SAMPLES.items() if not _reads(tokenizer, *sample)]
        if _RARER in unread:
            listed = "".join(_SAMPLES)
            unread.append(rf"[\p{{L}}--[\p{{Latin}}\p{{Common}}{listed}]]")
        run = rf"(?:[{''.join(unread)}]\p{{M}}*)+" if unread else "(?!)"
        self._run = regex.compile(run, regex.VERSION1)

    def split(self, text: str) -> tuple[str, float]:
        """What is left for the model, and the share of the text that it cannot read."""
        if text.isascii():
            return text, 0
        rest = self._run.sub(" ", text)
        share = 1 - _letter_bytes(rest) / (_letter_bytes(text) or 1)
        if rest == text or share < LEAST_SHARE:
            return text, 0
        return rest if share < 1 else "", share


def _reads(tokenizer: "Tokenizer", sample: str, most_tokens: float) -> bool:
    encoding = tokenizer.encode(sample, add_special_tokens=False)
    tokens = [t for t, kept in zip(encoding.tokens, encoding.attention_mask, strict=True) if kept]
    return len(tokens) <= most_tokens * len(sample) and not {"[UNK]", "<unk>"} & set(tokens)


def _letter_bytes(text: str) -> int:
    return len(_NOT_LETTERS.sub("", text).encode())
