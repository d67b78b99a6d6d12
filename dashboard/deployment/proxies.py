"""What a proxy says about a request is believed only if the proxy is a trusted one."""

import ipaddress

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from dashboard.middleware import Handler


def trust_proxies(get_response: Handler) -> Handler:
    """Put the client's own address in REMOTE_ADDR, and drop untrusted forwarding headers."""

    def middleware(request: HttpRequest) -> HttpResponse:
        meta = request.META
        hops = meta.pop("HTTP_X_FORWARDED_FOR", "").split(",")
        if not _is_trusted(meta.get("REMOTE_ADDR", "")):
            meta.pop("HTTP_X_FORWARDED_PROTO", None)
        # From the right, since whatever stands before our proxies' entries came from the client.
        while hops and _is_trusted(meta.get("REMOTE_ADDR", "")):
            if (address := _address(hops.pop())) is None:
                break
            meta["REMOTE_ADDR"] = str(address)
        return get_response(request)

    return middleware


def public_url(request: HttpRequest, path: str) -> str:
    """Return a path's full URL, at the address that people open."""
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def _is_trusted(text: str) -> bool:
    address = _address(text) if settings.TRUSTED_PROXIES else None
    return address is not None and any(address in net for net in settings.TRUSTED_PROXIES)


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    text = text.strip()
    if text.startswith("[") or text.count(":") == 1:  # some proxies add the port
        text = text.rpartition("]" if "]" in text else ":")[0].removeprefix("[")
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
