"""The rule about which servers may be called, applied to what a name resolves to right now."""

import socket

from django.conf import settings

from playbooks.adapters.network_errors import cause_of
from playbooks.domain.addresses import check_address, check_url
from playbooks.domain.errors import Invalid


def allowed_addresses(url: str, *, allow_query: bool = False) -> list[str]:
    """The host's addresses, best first. Invalid if there are none, or any one is refused."""
    allow_private = settings.ALLOW_PRIVATE_URLS
    host = check_url(url, allow_private=allow_private, allow_query=allow_query)
    try:
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError as error:
        message = f"The host {host} cannot be found: {cause_of(error)}."
        raise Invalid(message, field="base_url") from error
    addresses = list(dict.fromkeys(str(address[0]) for *_, address in found))
    for address in addresses:
        check_address(address, allow_private=allow_private)
    return addresses
