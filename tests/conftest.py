import os

import pytest
from hypothesis import HealthCheck, settings

import spvfast
from tests.support import corpus, spirv_tools

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def assemble():
    """Text to a Module, by spirv-as. Numeric ids keep their numbers."""
    return lambda text, environment="spv1.6": spvfast.loads(spirv_tools.assemble(text, environment, preserve_ids=True))


@pytest.fixture
def case():
    """A file of tests/cases, by name, as a Module that spirv-as assembled."""
    return lambda name: spvfast.loads(corpus.case(name))


def pytest_sessionfinish(session):
    """CI has every judge, so a skip there means that something went untested."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nIn CI a skipped test is a failure.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
