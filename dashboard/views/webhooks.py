from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.forms.webhooks import WebhookEditForm, WebhookForm
from dashboard.ui import questions
from dashboard.ui.confirmations import ask
from dashboard.views.common import page_of, posted
from playbooks.domain.roles import Ability
from playbooks.domain.versions import version_of
from playbooks.domain.webhooks import KEPT_FOR
from playbooks.models import Webhook
from playbooks.webhooks import endpoints
from playbooks.webhooks import selectors as webhook_selectors


@team_page(get=Ability.ADMINISTER, post=Ability.ADMINISTER)
def index(request: TeamRequest) -> HttpResponse:
    form = WebhookForm(request.actor, posted(request))
    context: dict[str, object] = {"webhooks": webhook_selectors.webhooks(request.actor)}
    if form.is_valid():
        with form.showing_refusals():
            # No redirect follows: the secret would have to be stored in the clear to survive one.
            made, secret = endpoints.webhook_create(actor=request.actor, details=form.details())
            context |= {"made": made, "secret": secret}
            form = WebhookForm(request.actor)
    template = "team/_webhooks.html" if request.htmx else "team/webhooks.html"
    return render(request, template, context | {"form": form})


@team_page(get=Ability.ADMINISTER)
def show(request: TeamRequest, webhook_id: int) -> HttpResponse:
    webhook = webhook_selectors.webhook(request.actor, webhook_id)
    page = page_of(request, webhook_selectors.deliveries(webhook), 25)
    context = {
        "webhook": webhook,
        "page": page,
        "is_sending": webhook.active and any(not delivery.attempts for delivery in page),
        "days": KEPT_FOR.days,
    }
    template = "team/_deliveries.html" if request.htmx else "team/webhook.html"
    return render(request, template, context)


@team_page(get=Ability.ADMINISTER, post=Ability.ADMINISTER)
def edit(request: TeamRequest, webhook_id: int) -> HttpResponse:
    webhook = webhook_selectors.webhook(request.actor, webhook_id)
    now = endpoints.described(webhook)
    form = WebhookEditForm(request.actor, posted(request), initial=now, version=version_of(now))
    if form.is_valid():
        with form.showing_refusals():
            endpoints.webhook_update(
                actor=request.actor, webhook=webhook, details=form.details(), version=form.version
            )
            return _done(request, webhook, "Webhook saved.")
    return render(request, "team/webhook_edit.html", {"webhook": webhook, "form": form})


@team_page(post=Ability.ADMINISTER)
def replace_secret(request: TeamRequest, webhook_id: int) -> HttpResponse:
    webhook = webhook_selectors.webhook(request.actor, webhook_id)
    if question := ask(request, questions.replace_secret(webhook)):
        return question
    secret = endpoints.webhook_replace_secret(actor=request.actor, webhook=webhook)
    return render(request, "team/webhook_secret.html", {"made": webhook, "secret": secret})


@team_page(post=Ability.ADMINISTER)
def delete(request: TeamRequest, webhook_id: int) -> HttpResponse:
    webhook = webhook_selectors.webhook(request.actor, webhook_id)
    if question := ask(request, questions.delete_webhook(webhook)):
        return question
    endpoints.webhook_delete(actor=request.actor, webhook=webhook)
    messages.success(request, "Webhook deleted.")
    return go(request, "webhooks")


@team_page(post=Ability.ADMINISTER)
def test(request: TeamRequest, webhook_id: int) -> HttpResponse:
    webhook = webhook_selectors.webhook(request.actor, webhook_id)
    endpoints.webhook_test(actor=request.actor, webhook=webhook)
    return _done(request, webhook, "A test is on its way.")


@team_page(post=Ability.ADMINISTER)
def redeliver(request: TeamRequest, webhook_id: int, delivery_id: int) -> HttpResponse:
    webhook = webhook_selectors.webhook(request.actor, webhook_id)
    endpoints.delivery_repeat(
        actor=request.actor, delivery=webhook_selectors.delivery(webhook, delivery_id)
    )
    return _done(request, webhook, "It is on its way again.")


def _done(request: TeamRequest, webhook: Webhook, message: str) -> HttpResponse:
    messages.success(request, message)
    return go(request, "webhook", webhook.pk)
