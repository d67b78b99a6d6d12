"""The product's web application, with the routes of `serving_urls`."""

from django.conf import settings

from dashboard import asgi


def application(threads: int) -> object:
    intake = asgi.application(threads)
    settings.ROOT_URLCONF = "benchmarks.speed.serving_urls"
    return intake
