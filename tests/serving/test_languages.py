"""Ranking in other scripts and for long queries, with the real embedding model."""

import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from django.apps import apps
from django.utils import timezone
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import Whitespace

from playbooks.adapters.embeddings import embedder
from playbooks.adapters.scripts import UnreadScripts
from playbooks.content.selectors import content
from playbooks.domain.audit import digest
from playbooks.domain.examples import Example
from playbooks.domain.ranking import Serving, ServingMode
from playbooks.engine.serving import AnswerFormat, Prompter
from playbooks.engine.tidy.candidates import twin_groups
from playbooks.models import Embedding
from playbooks.serving import search
from playbooks.serving.context import context_for
from playbooks.serving.selectors import serving
from tests.support.languages import PAIRS

pytestmark = pytest.mark.usefixtures("embedding_model")

PASSWORD = "When a customer has forgotten their password, send them a reset link."
PREAMBLE = " ".join(
    f"On day {n} the walkers crossed another ridge, and camped by a lake under the pines."
    for n in range(200)
)


def served(desk, query):
    context = context_for([serving.resolve(desk.operator, "support")], query, k=10)
    return [item.bullet.content for item in context.bullets]


def served_in_a_job(desk, query):
    top_k = Serving(ServingMode.TOP_K, k=10)
    prompter = Prompter("", AnswerFormat(), top_k, embedder(), timezone.now())
    examples = [Example(n, {"input": text}, "") for n, text in enumerate([PREAMBLE[:500], query])]
    _, prompt = prompter.prompts(content.content_at(desk.playbook), examples)
    return {desk.bullet(key).content for key in prompt.bullet_ids}


@pytest.mark.parametrize("language", PAIRS)
def test_a_task_is_served_its_own_bullet_first_and_no_two_are_twins(desk, language):
    bullets, tasks = zip(*PAIRS[language], strict=True)
    desk.load(json.dumps(bullets))
    answers = [served(desk, task) for task in tasks]
    assert [answer[0] for answer in answers] == list(bullets)
    assert sum(map(len, answers)) <= 20  # of 100 pairs
    assert served_in_a_job(desk, tasks[0]) == set(answers[0])
    assert twin_groups(desk.bullets(), embedder()) == []
    ops = [desk.propose("ADD", content=f"{task} {task}") for task in tasks]
    assert len(search.paraphrases(ops)) == len(ops)


def test_scripts_share_a_playbook_and_real_twins_are_still_found(desk):
    thai, task = PAIRS["Thai"][1]
    desk.add(PASSWORD)
    assert (served(desk, "I forgot my password"), served(desk, task)) == ([PASSWORD], [])
    desk.load(json.dumps([thai, f"{thai}ด้วย"]))
    assert served(desk, "I forgot my password") == [PASSWORD]
    assert set(served(desk, task)) == {thai, f"{thai}ด้วย"}
    assert list(map(len, twin_groups(desk.bullets(), embedder()))) == [2]


def test_a_model_keeps_the_scripts_that_its_tokenizer_knows():
    words = ["[UNK]", "пожалуйста", "проверьте", "номер", "заказа"]
    tokenizer = Tokenizer(WordLevel({word: n for n, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = Whitespace()
    split = UnreadScripts(tokenizer).split
    assert [split(text)[1] for text in ("Где посылка?", "包裹在哪里？", "வணக்கம்")] == [0, 1, 1]
    assert split("Greet the customer with 你好 in every reply.")[1] == 0


@pytest.mark.parametrize(
    ("bullet", "query"),
    [
        (PASSWORD, f"{PREAMBLE} I forgot my password and cannot sign in."),
        (PASSWORD, f"{PREAMBLE} How do I reset my password? {PREAMBLE[:900]}"),
        (
            PAIRS["Chinese"][1][0],
            "今天天气很好，大家一起去山里散步。" * 80 + PAIRS["Chinese"][1][1],
        ),
    ],
    ids=["last", "question", "Chinese"],
)
def test_a_question_after_a_long_preamble_is_served_its_bullet(desk, bullet, query):
    desk.load(json.dumps([bullet, "Quote all prices in euros."]))
    assert set(served(desk, query)) == served_in_a_job(desk, query) == {bullet}


def test_an_upgrade_forgets_only_the_vectors_that_are_outdated(desk):
    texts = ["Grüße aus Köln, für alle.", PAIRS["Russian"][0][0]]
    desk.load(json.dumps(texts))
    Embedding.objects.bulk_create(
        Embedding(model=model, digest=digest(text), vector=np.float32([length, 0]).tobytes())
        for model, length in (("normalised", 1), ("raw", 5))
        for text in texts
    )
    (path,) = Path(apps.get_app_config("playbooks").path).glob("migrations/*outdated_embeddings.py")
    import_module(f"playbooks.migrations.{path.stem}").forget_outdated(apps, None)
    kept = Embedding.objects.filter(model__in=["normalised", "raw"]).values_list("model", "digest")
    assert list(kept) == [("normalised", digest(texts[0]))]
