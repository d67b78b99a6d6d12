"""What the teacher is asked for: a list of ops, or one bullet."""

from playbooks.engine.contracts import ResponseFormat
from playbooks.engine.replies import DATA_NOTICE, TEXT, TEXTS, object_of

# The reply is described, not shown: a small model copies a sample's placeholders as its answer.
_OPENING = f"""\
You improve a playbook: a list of short lessons, called bullets, that is placed in another \
model's prompt.

{DATA_NOTICE}
- task: what the other model was told to do.
- playbook: the bullets that it already had.
- shared_text: if present, passages that the inputs share. In an input, … marks what is left out.
- failures: runs that it got wrong, each with its input, its output and the expected answer, and \
perhaps a grader's feedback, the errors that its tools gave, and its trace.
- rejected_by_reviewers: bullets that people turned down, and why. Do not repeat their faults."""
_DOUBTS = """\
- doubted_labels: a list, most often empty, of examples whose expected answer contradicts what the \
others show. Each is an object with the example's id as example, your reason in a sentence, and \
the whole answer that you would expect as suggested. Write no bullet for such an example."""

LIST_INSTRUCTIONS = f"""\
{_OPENING}
- right: runs that it got right. They show where a rule must stop.
- labels or fields: if present, all that an answer can be or hold.
- rolled_back: if present, ops of yours that did not hold, and why. Do not send them again.
- is_crowded: if present, there is little room or none for new bullets. Where you can, widen the \
nearest one with an UPDATE.
- your_last_try: if present, those of your ops that were refused, and why. The others were \
applied. Send only repaired ops in their place.

The expected answers follow a policy that the other model cannot know. Work all of it out, from \
the failures and the right answers together, and write it down so that inputs that you have not \
seen will be answered right. A failure marked was_right_before was broken by the bullets so far: \
narrow or remove the one at fault.

Each op is tested by leaving it out, and stays only if examples then go wrong. So:
- Make each bullet stand alone. It says what to do and when, and refers to no other bullet.
- Give one bullet to each label, field or rule that is got wrong. Name every kind of input that it \
covers, those that were already right too, and say where it ends if a near case goes elsewhere.
- State kinds of input, and cut-offs that fit the cases on both sides. Never list single examples.
- Give no general advice, do not hedge, and do not restate a bullet.
- Keep within bullet_length, in characters. Use a second bullet where one is too short.

Reply with one JSON object and nothing else. Its keys are:
- ops: a list of at most most_ops changes, the most useful first. It is empty if the examples \
teach nothing. Each is an object with:
  - type: ADD for a new bullet, UPDATE to reword one, or REMOVE for one that does harm.
  - bullet_id: the id of the bullet to update or remove. Empty for an ADD.
  - section: a section of the playbook if one fits, otherwise a short new name.
  - content: the bullet's whole text. Empty for a REMOVE.
  - weakness: what the other model gets wrong without it, in a sentence.
  - quotes: one or two passages from the inputs of failures that it fixes, copied letter for \
letter. A quote that is not there disqualifies the op.
{_DOUBTS}"""

ONE_INSTRUCTIONS = f"""\
{_OPENING}
- your_last_try: if present, your previous bullet and what was wrong with it. Fix that.

Name the one weakness that these failures share, and write one bullet that removes it. The \
bullet must say what to do and when, hold for inputs that you have not seen, and keep within \
bullet_length, in characters. Do not hedge, and do not restate a bullet of the playbook.

Reply with one JSON object and nothing else. Its keys are:
- weakness: what the other model gets wrong, in a sentence.
- quotes: a list of one to four passages that show the weakness, copied letter for letter from the \
failures. A quote that is not there disqualifies the bullet.
- section: a section of the playbook if one fits, otherwise a short new name.
- bullet: the lesson, as an instruction that leads from such inputs to the expected answer. Empty \
if these failures teach nothing.
{_DOUBTS}"""

_QUOTES = TEXTS | {"maxItems": 4}
_DOUBTED = {"type": "array", "items": object_of(example=TEXT, reason=TEXT, suggested=TEXT)}
_OP = object_of(
    type={"type": "string", "enum": ["ADD", "UPDATE", "REMOVE"]},
    bullet_id=TEXT,
    section=TEXT,
    content=TEXT,
    weakness=TEXT,
    quotes=_QUOTES,
)
LIST_FORMAT = ResponseFormat(
    "draft", object_of(ops={"type": "array", "items": _OP}, doubted_labels=_DOUBTED), is_long=True
)
ONE_FORMAT = ResponseFormat(
    "lesson",
    object_of(
        weakness=TEXT,
        quotes=_QUOTES,
        section=TEXT,
        bullet=TEXT,
        doubted_labels=_DOUBTED | {"maxItems": 4},
    ),
)
