from django.contrib.auth.views import LogoutView
from django.urls import URLPattern, URLResolver, include, path

from dashboard import errors
from dashboard.api import api
from dashboard.views import (
    audit,
    bullets,
    connections,
    datasets,
    entry,
    home,
    jobs,
    playbooks,
    review,
    team,
)

playbook_pages = [
    path("", bullets.browse, name="playbook"),
    path("add/", bullets.add, name="bullet-add"),
    path("bullets/<path:bullet_id>/row/", bullets.row, name="bullet-row"),
    path("bullets/<path:bullet_id>/edit/", bullets.edit, name="bullet-edit"),
    path("bullets/<path:bullet_id>/delete/", bullets.delete, name="bullet-delete"),
    path("review/", review.proposals, name="proposals"),
    path("jobs/", jobs.of_playbook, name="jobs"),
    path("prompt/", playbooks.prompt, name="prompt"),
    path("program/", playbooks.program, name="program"),
    path("history/", audit.history, name="history"),
]

team_pages: list[URLPattern | URLResolver] = [
    path("", home.home, name="home"),
    path("new-playbook/", playbooks.create, name="playbook-new"),
    path("playbooks/<slug:slug>/", include(playbook_pages)),
    path("proposals/<int:proposal_id>/", review.resume, name="review"),
    path("proposals/<int:proposal_id>/decide/", review.decide_selected, name="review-decide"),
    path("proposals/<int:proposal_id>/undo/", review.undo_latest, name="review-undo"),
    path("ops/<int:op_id>/", review.show, name="op"),
    path("ops/<int:op_id>/accept/", review.accept, name="op-accept"),
    path("ops/<int:op_id>/reject/", review.reject, name="op-reject"),
    path("ops/<int:op_id>/undo/", review.undo, name="op-undo"),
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
    path("team/", team.index, name="team"),
    path("tokens/<int:token_id>/revoke/", team.revoke, name="token-revoke"),
]

urlpatterns = [
    path("", entry.index, name="index"),
    path("login/", entry.SignIn.as_view(), name="login"),
    path("login/<int:user_id>/<token>/", entry.sign_in_by_link, name="login-link"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("password/", entry.ChangePassword.as_view(), name="password"),
    path("healthz", entry.healthz, name="healthz"),
    path("t/<slug:team>/", include(team_pages)),
    path("api/v1/", api.urls),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.server_error
