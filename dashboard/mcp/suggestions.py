"""An agent's add or delete, and an answer that says truly what came of it."""

from dashboard.mcp.calls import Answer, Caller
from playbooks.content.selectors.content import duplicate_of, live_bullets
from playbooks.content.selectors.feedback import cited_bullets
from playbooks.domain.ops import OpType
from playbooks.domain.quality import GateFailed
from playbooks.domain.text import one_line
from playbooks.models import Operation, OpStatus, Playbook
from playbooks.review.proposals import OpRequest
from playbooks.traffic.agents import op_suggest


def add(caller: Caller, playbook: Playbook, section: str, content: str) -> Answer:
    request = OpRequest(OpType.ADD, section, one_line(content))
    try:
        op, is_new = op_suggest(actor=caller.actor, playbook=playbook, request=request)
    except GateFailed as error:
        if twin := duplicate_of(playbook, request.content):
            return {"status": "duplicate_prevented", "existing_bullet_id": twin}
        return {"status": "quality_rejected", "reason": str(error)}
    bullet = {
        "id": op.made.key if op.made and op.status == OpStatus.ACCEPTED else None,
        "content": op.final_content,
        "section": op.section,
        "task_type": playbook.slug,
    }
    return _outcome(op, is_new, "added") | {"bullet": bullet}


def delete(caller: Caller, playbook: Playbook, cited: str) -> Answer:
    keys = [row.key for row in cited_bullets(playbook, [cited]).values()]
    if not live_bullets(playbook, keys):
        return {"status": "not_found", "bullet_id": cited, "task_type": playbook.slug}
    request = OpRequest(OpType.REMOVE, bullet_ids=keys)
    op, is_new = op_suggest(actor=caller.actor, playbook=playbook, request=request)
    return _outcome(op, is_new, "deleted") | {"bullet_id": keys[0], "task_type": playbook.slug}


def _outcome(op: Operation, is_new: bool, done: str) -> Answer:
    if op.status == OpStatus.ACCEPTED:
        status, message = done, "It became a proposal, which the playbook's rule accepted."
    else:
        status = "proposed"
        message = "It became a proposal." if is_new else "The same proposal was already waiting."
        message += " The playbook stays as it is until a reviewer accepts it."
    return {"status": status, "message": message, "proposal": op.proposal_id, "operation": op.pk}
