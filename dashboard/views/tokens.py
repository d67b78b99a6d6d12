from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.teams import TokenForm
from dashboard.ui import questions
from dashboard.ui.confirmations import ask
from dashboard.views.common import posted
from playbooks.accounts import selectors as account_selectors
from playbooks.accounts.teams import token_create, token_revoke
from playbooks.domain.roles import Ability


@team_page(get=Ability.ADMINISTER, post=Ability.ADMINISTER)
def index(request: TeamRequest) -> HttpResponse:
    form, secret = TokenForm(posted(request)), None
    if form.is_valid():
        with form.showing_refusals():
            # No redirect follows: the secret would have to be stored to survive one.
            _, secret = token_create(actor=request.actor, **form.cleaned_data)
            form = TokenForm()
    context = {
        "tokens": account_selectors.tokens(request.actor),
        "form": form,
        "secret": secret,
    }
    return render(request, "team/_tokens.html" if request.htmx else "team/tokens.html", context)


@team_page(post=Ability.ADMINISTER)
def revoke(request: TeamRequest, token_id: int) -> HttpResponse:
    token = account_selectors.token(request.actor, token_id)
    if question := ask(request, questions.revoke_token(token)):
        return question
    token_revoke(actor=request.actor, token=token)
    messages.success(request, "Token revoked.")
    return go(request, "tokens")
