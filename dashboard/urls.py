from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path

from dashboard import errors
from dashboard.api import api
from dashboard.views import (
    audit,
    browse,
    bulk_edits,
    bullet_page,
    bullets,
    connections,
    datasets,
    entry,
    files,
    home,
    inbox,
    jobs,
    members,
    playbook_settings,
    playbooks,
    review,
    revisions,
    sections,
    tokens,
    trends,
)

# An imported id may hold slashes, so it always comes last.
bullet_pages = [
    path("bullet/<path:bullet_id>/", bullet_page.show, name="bullet"),
    path("withdraw/<path:bullet_id>/", bullet_page.withdraw, name="bullet-withdraw"),
    path("reinstate/<path:bullet_id>/", bullet_page.reinstate, name="bullet-reinstate"),
    path("row/<path:bullet_id>/", bullets.row, name="bullet-row"),
    path("edit/<path:bullet_id>/", bullets.edit, name="bullet-edit"),
    path("delete/<path:bullet_id>/", bullets.delete, name="bullet-delete"),
    path("vote/<path:bullet_id>/", bullets.vote, name="bullet-vote"),
]

playbook_pages = [
    path("", browse.playbook_page, name="playbook"),
    *bullet_pages,
    path("add/", bullets.add, name="bullet-add"),
    path("check/", bullets.check, name="bullet-check"),
    path("change/", bulk_edits.change, name="bullets-change"),
    path("merge/", bulk_edits.merge, name="bullets-merge"),
    path("text/", bulk_edits.as_text, name="outline"),
    path("sections/", sections.index, name="sections"),
    path("files/", files.index, name="files"),
    path("export/", files.export, name="export"),
    path("review/", review.proposals, name="proposals"),
    path("jobs/", jobs.of_playbook, name="jobs"),
    path("trends/", trends.votes, name="trends"),
    path("trends/bullets/", trends.bullets, name="trends-bullets"),
    path("trends/size/", trends.size, name="trends-size"),
    path("prompt/", playbooks.prompt, name="prompt"),
    path("program/", playbooks.program, name="program"),
    path("revisions/", revisions.index, name="revisions"),
    path("revisions/compare/", revisions.compare, name="compare"),
    path("revisions/<int:number>/restore/", revisions.restore, name="restore"),
    path("labels/<slug:name>/delete/", revisions.delete_label, name="label-delete"),
    path("history/", audit.history, name="history"),
    path("settings/", playbook_settings.details, name="settings"),
    path("settings/policy/", playbook_settings.policy, name="policy"),
    path("settings/archive/", playbook_settings.archive, name="archive"),
    path("clone/", playbook_settings.clone, name="clone"),
]

team_pages: list[URLPattern | URLResolver] = [
    path("", home.home, name="home"),
    path("inbox/", inbox.index, name="inbox"),
    path("search/", browse.search, name="search"),
    path("new-playbook/", playbooks.create, name="playbook-new"),
    path("playbooks/<slug:slug>/", include(playbook_pages)),
    path("imports/", files.index, name="imports"),
    path("imports/<uuid:import_id>/", files.preview, name="import"),
    path("imports/<uuid:import_id>/decide/", files.decide, name="import-decide"),
    path("proposals/<int:proposal_id>/", review.resume, name="review"),
    path("proposals/<int:proposal_id>/decide/", review.decide_selected, name="review-decide"),
    path("proposals/<int:proposal_id>/undo/", review.undo_latest, name="review-undo"),
    path("ops/<int:op_id>/", review.show, name="op"),
    path("ops/<int:op_id>/accept/", review.accept, name="op-accept"),
    path("ops/<int:op_id>/reject/", review.reject, name="op-reject"),
    path("ops/<int:op_id>/undo/", review.undo, name="op-undo"),
    path("ops/<int:op_id>/redo/", review.redo, name="op-redo"),
    path("ops/<int:op_id>/comment/", review.comment, name="op-comment"),
    path("jobs/<int:job_id>/", jobs.show, name="job"),
    path("jobs/<int:job_id>/cancel/", jobs.cancel, name="job-cancel"),
    path("jobs/<int:job_id>/tried/<int:number>/send/", jobs.send_to_review, name="trial-send"),
    path("datasets/", datasets.index, name="datasets"),
    path("datasets/<slug:slug>/", datasets.show, name="dataset"),
    path("uploads/<uuid:upload_id>/", datasets.preview, name="upload"),
    path("connections/", connections.index, name="connections"),
    path("connections/<slug:slug>/", connections.edit, name="connection"),
    path("connections/<slug:slug>/test/", connections.test, name="connection-test"),
    path("audit/", audit.history, name="audit"),
    path("team/", members.index, name="team"),
    path("members/<int:member_id>/", members.change, name="member-change"),
    path(
        "invitations/<int:invitation_id>/revoke/",
        members.revoke_invitation,
        name="invitation-revoke",
    ),
    path("tokens/", tokens.index, name="tokens"),
    path("tokens/<int:token_id>/revoke/", tokens.revoke, name="token-revoke"),
]

urlpatterns = [
    path("", entry.index, name="index"),
    path("login/", entry.SignIn.as_view(), name="login"),
    path("login/<int:user_id>/<token>/", entry.sign_in_by_link, name="login-link"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", entry.ChangePassword.as_view(), name="password"),
    path("password/<uidb64>/<token>/", entry.ResetPassword.as_view(), name="password-reset"),
    path("join/<secret>/", members.join, name="join"),
    path("healthz", entry.healthz, name="healthz"),
    path("t/<slug:team>/", include(team_pages)),
    path("api/v1/", api.urls),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.server_error
