"""Which columns are taken for the answer and the inputs, and which rows are disowned."""

import json

import pytest

from playbooks.domain.errors import Invalid
from tests.support.example_files import jsonl, pairs, read, turns


@pytest.mark.parametrize(
    ("header", "inputs", "expected"),
    [
        ("Class,Question,Best Answer,Incorrect Answers", ["Question"], "Best Answer"),
        ("question,P,Q,answerKey", ["question"], "answerKey"),
        ("question,A,B,answer", ["question", "A", "B"], "answer"),
        ("question,option_1,option_2,label", ["question", "option_1", "option_2"], "label"),
        ("question,answerA,answerB,label", ["question", "answerA", "answerB"], "label"),
        ("question,a,response_time,category", ["question"], "category"),
        ("prompt,chosen,rejected,source", ["prompt"], "chosen"),
    ],
)
def test_a_plain_choice_is_made(header, inputs, expected):
    columns = read(f"{header}\nw,x,y,z\n").columns
    assert (list(columns.inputs), columns.expected) == (inputs, (expected,))


@pytest.mark.parametrize(
    "header", ["message,tariff,id", "question,category,Model answer", "text,intent,response"]
)
def test_an_answer_that_is_not_plain_is_asked_for(header):
    with pytest.raises(Invalid, match="which column holds the expected answer"):
        read(f"{header}\nx,y,z\n")


def test_a_lone_column_that_may_be_the_answer_is_taken_with_a_warning():
    assert read("text,team\nWet box,freight\n").warnings == [
        "“team” is the only other column, so it was taken as the answer."
    ]


def test_a_column_that_gives_the_answer_away_is_no_input_unless_chosen():
    teams = ["freight", "billing"] * 6
    data = jsonl(
        *(
            {
                "mail": f"Mail {n} is for {team} today",
                "teams": "freight; billing",
                "Correct ones": "see above",
                "accepted": f"{team.title()}; desk {n}",
                "code": len(team) + (team == "billing"),
                "team": team,
            }
            for n, team in enumerate(teams)
        )
    )
    found = read(data, expected="team")
    assert found.columns.inputs == ("mail", "teams")
    assert "will not see “Correct ones”, “accepted”, “code”" in found.warnings[0]
    assert "code" in read(data, expected="team", inputs=("mail", "code")).examples[0].inputs


@pytest.mark.parametrize(
    ("answers", "shown", "warns"),
    [
        ("BA", {"A": "Oak", "B": "Tin"}, False),
        ("10", {"0": "Oak", "1": "Tin"}, False),
        ("21", {"1": "Oak", "2": "Tin"}, False),
        ("11", {"0": "Oak", "1": "Tin"}, True),
        (["Tin", "Oak"], ["Oak", "Tin"], False),
    ],
)
def test_a_list_of_options_gets_the_marks_that_the_answers_use(answers, shown, warns):
    rows = ({"question": n, "choices": ["Oak", "Tin"], "answer": a} for n, a in enumerate(answers))
    found = read(jsonl(*rows))
    assert json.loads(found.examples[0].inputs["choices"]) == shown
    assert bool(found.warnings) == warns


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("label", True, False),
        ("status", "ACTIVE", "ARCHIVED"),
        ("is_archived", False, True),
        ("User feedback", None, "thumbs_down"),
        ("thumbs", "👍", "👎"),
        ("user-feedback", [1], [0]),
        ("scores", [{"name": "cost", "value": 0}], [{"name": "user_feedback", "value": 0}]),
        ("feedback_stats", {"user_score": {"n": 1, "avg": 1.0}}, {"user_score": {"avg": 0.0}}),
    ],
)
def test_a_row_that_its_file_disowns_is_left_out_and_named(name, good, bad):
    rows = [{"input": "2+2", "output": "4", name: good}, {"input": "3+3", "output": "7", name: bad}]
    found = read(jsonl(*rows), expected="output", inputs=("input",))
    assert pairs(found) == [("2+2", "4")]
    assert found.warnings[0].endswith(f"(“{name}”): line 2.")


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("input,output,label\na,b,true\nc,d,false", "label"),
        ("input,expected,thumbs\na,b,up\nc,d,down", "expected"),
        ("input,output,rating\na,b,4\nc,d,0", "output"),
    ],
)
def test_a_mark_that_is_no_verdict_on_the_expected_answer_leaves_nothing_out(data, expected):
    assert len(read(data, expected=expected).examples) == 2


def test_a_chats_reply_that_is_marked_as_bad_is_not_expected():
    asked, answered = turns(user="2+2", assistant="4")
    found = read(
        jsonl(
            {"messages": [asked, answered | {"weight": 1}], "label": True},
            {"messages": turns(user="3+3", assistant="7"), "label": False},
            {"messages": [asked, answered | {"weight": 0}], "label": True},
        )
    )
    assert [example.line for example in found.examples] == [1]


def test_squads_questions_come_with_their_context_and_any_span_is_right():
    spans = [{"text": text, "answer_start": 0} for text in ("Ada", "Ada Bell", "Ada")]
    qas = [{"question": "Who?", "answers": spans}, {"question": "Why?", "answers": []}]
    article = {"title": "Ferry", "paragraphs": [{"context": "Ada Bell rows.", "qas": qas}]}
    flat = {"text": ["Ada", "Ada Bell"], "answer_start": [0, 0]}
    for whole in (
        {"version": "2", "data": [article]},
        article,
        {"id": 1, "context": "Ada Bell rows.", "question": "Who?", "answers": flat},
    ):
        (example,) = read(json.dumps(whole)).examples
        assert example.inputs == {"context": "Ada Bell rows.", "question": "Who?"}
        assert (example.expected, example.alternatives) == ("Ada", ("Ada Bell",))


@pytest.mark.parametrize("chosen", [{}, {"expected": "output"}])
@pytest.mark.parametrize("layout", ["### Task: {}\n### Response: {}", "[INST] {} [/INST] {} </s>"])
def test_a_text_to_train_on_is_no_input(chosen, layout):
    rows = [("Name a tree", "An oak."), ("Name a fish", "A trout.")]
    records = (
        {"instruction": q, "input": "", "output": a, "text": layout.format(q, a)} for q, a in rows
    )
    found = read(jsonl(*records), **chosen)
    assert found.columns.inputs == ("instruction", "input")
    assert "will not see “text”" in found.warnings[0]


def test_a_text_that_only_ends_with_the_answer_stays_an_input():
    found = read(
        "instruction,input,output\nFind the order,It is 17,17\nFind the day,On Monday,Monday"
    )
    assert found.columns.inputs == ("instruction", "input")


def test_beside_a_named_answer_working_is_withheld_and_a_reply_is_pointed_out():
    found = read("ask,cot,response,kind\nStop it,So a stop,Stopped,stop", expected="kind")
    assert found.columns.inputs == ("ask", "response")
    assert "see “response”, which may give the answer away" in found.warnings[0]


def test_any_alias_of_an_answer_is_right():
    answer = {"aliases": ["Bombay", "Mumbai"], "value": "Mumbai"}
    (example,) = read(jsonl({"question": "Which city?", "answer": answer})).examples
    assert (example.expected, example.alternatives) == ("Mumbai", ("Bombay",))
