"""Reading a page's forms, and sending one as a browser would."""

import re
from dataclasses import dataclass, field
from html import unescape
from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

from django.urls import resolve
from django.utils.html import strip_tags

from playbooks.domain.text import one_line


@dataclass
class PageForm:
    page: str
    action: str = ""
    values: dict = field(default_factory=dict)  # a list for each name
    unticked: dict = field(default_factory=dict)  # likewise, what the other boxes would send
    buttons: list = field(default_factory=list)  # each one's attributes
    posts: bool = False

    def address_for(self, route):
        """Where the form, or one of its buttons, posts to the named route."""
        actions = [self.action, *(b["formaction"] for b in self.buttons if "formaction" in b)]
        addresses = [urljoin(self.page, action).partition("#")[0] for action in actions]
        return next((a for a in addresses if resolve(urlsplit(a).path).url_name == route), None)

    def send(self, client, route, **typed):
        """Post it and follow any redirect. A value of None clears a box."""
        data = {name: value for name, value in (self.values | typed).items() if value is not None}
        headers = {"Referer": f"http://testserver{self.page}"}
        return client.post(self.address_for(route), data, headers=headers, follow=True)


class _Reader(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.page, self.forms, self.open, self.text, self.select = page, {}, None, None, None

    def form(self, key):
        return self.forms.setdefault(key, PageForm(self.page))

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "form":
            self.open = self.form(attrs.get("id", len(self.forms)))
            self.open.action, self.open.posts = attrs.get("action", ""), "method" in attrs
        form = self.form(attrs["form"]) if "form" in attrs else self.open
        name = attrs.get("name")
        if tag == "option" and self.select is not None:
            if "selected" in attrs or not self.select:
                self.select[:] = [attrs.get("value") or ""]
                self.text = None if "value" in attrs else self.select
        elif form and tag == "button":
            form.buttons.append(attrs)
        elif form and name and tag == "input":
            is_box = attrs.get("type") in ("checkbox", "radio")
            held = form.unticked if is_box and "checked" not in attrs else form.values
            held.setdefault(name, []).append(attrs.get("value", "on" if is_box else ""))
        elif form and name and tag == "textarea":
            self.text = form.values[name] = [""]
        elif form and name and tag == "select":
            self.select = form.values[name] = []

    def handle_data(self, data):
        if self.text is not None:
            self.text[0] += re.sub(r"\r?\n", "\r\n", data.removeprefix("\n"))

    def handle_endtag(self, tag):
        self.text = None
        if tag == "form":
            self.open = None
        elif tag == "select":
            self.select = None


def forms_of(response):
    query = response.request.get("QUERY_STRING")
    reader = _Reader(response.request["PATH_INFO"] + (f"?{query}" if query else ""))
    reader.feed(response.text)
    return [form for form in reader.forms.values() if form.posts]


def form_for(response, route, holding=None):
    """The page's first form that posts to the named route, and has a field or button `holding`."""
    for form in forms_of(response):
        names = {*form.values, *form.unticked, *(button.get("name") for button in form.buttons)}
        if form.address_for(route) and holding in {None, *names}:
            return form
    raise AssertionError(f"No form on {response.request['PATH_INFO']} posts to {route}.")


def submit(client, page, route, /, **typed):
    """Open a page, and send its form for the named route."""
    return form_for(client.get(page), route).send(client, route, **typed)


def words(page):
    """Return the text that a response or a piece of HTML shows, on one line."""
    return one_line(unescape(strip_tags(getattr(page, "text", page))))
