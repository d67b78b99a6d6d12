"""Answering the question that a page asks before what cannot be undone."""

import html
import re


def confirm(client, question, **options):
    """Send the question's form, as pressing its button does."""
    action, form = re.search(
        r'question" method="post" action="(.*?)">(.*)', question.text, re.S
    ).groups()
    fields = {}
    for name, value in re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', form, re.S):
        fields.setdefault(name, []).append(html.unescape(value))
    return client.post(html.unescape(action), fields, **options)


def post_confirmed(client, url, data=None, **options):
    return confirm(client, client.post(url, data), **options)
