import time

SECONDS_TO_WAIT = 90


def eventually(ask):
    """The first true thing that `ask` returns."""
    deadline = time.monotonic() + SECONDS_TO_WAIT
    while not (found := ask()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def services_of(api):
    return api.app.extensions["services"]


def settings_of(api):
    return services_of(api).settings
