"""Fixtures that several folders of tests share."""

import os
import shutil

import pytest

# So that what is tested does not depend on the clock. test_compiled.py holds the interpreter to it.
os.environ.setdefault("RATERWISE_COMPILE", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle ones would spin beside other tests.


def pytest_xdist_auto_num_workers(config):
    """The quick tests as a whole run side by side. Named files and the slow tests run alone."""
    whole = config.args_source != pytest.Config.ArgsSource.ARGS
    return min(os.cpu_count() or 1, 4) if whole and config.option.markexpr == "not slow" else 0


def program_among(*names):
    if program := next(filter(None, map(shutil.which, names)), None):
        return program
    stop = pytest.fail if os.environ.get("RATERWISE_REQUIRE_SERVICES") else pytest.skip
    stop(f"{names[0]} is not on PATH")


def chromium_of(playwright):
    """Playwright turns its background networking off."""
    program = program_among("chromium", "chromium-browser", "google-chrome")
    return playwright.chromium.launch(executable_path=program, args=["--disable-quic"])


@pytest.fixture(scope="module")
def browser():
    """Playwright's handle on the Chromium that is on PATH, headless.

    Playwright keeps an event loop running while it is open, so it closes after each module.
    """
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = chromium_of(playwright)
        yield chromium
        chromium.close()


@pytest.fixture
def succeeds():
    """Run the command in this process."""
    from raterwise.cli import main

    def run(*args):
        with pytest.raises(SystemExit, match=r"^0$"):
            main(list(map(str, args)))

    return run
