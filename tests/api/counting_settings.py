"""The product's settings, with a middleware that reports how much each request did on the event loop's thread."""

import sys
from collections import Counter

from controlplane.settings import *  # noqa: F403
from controlplane.settings import MIDDLEWARE

MIDDLEWARE = [f"{__name__}.count_calls", *MIDDLEWARE]


def count_calls(get_response):
    def respond(request):
        calls = Counter()
        sys.setprofile(lambda frame, event, _: event == "call" and calls.update([frame.f_code.co_qualname]))
        try:
            response = get_response(request)
        finally:
            sys.setprofile(None)
        response["Calls-On-Loop"], response["Jobs-For-Threads"] = calls.total(), calls["Pool.submit"]
        return response

    return respond
