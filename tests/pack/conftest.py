import pytest

import spvfast
from tests.support.tools import ROOT


@pytest.fixture(scope="session")
def shaders():
    return {path.name: spvfast.load(path) for path in sorted((ROOT / "examples" / "shaders").glob("*.spv"))}


@pytest.fixture(params=[False, True], ids=["separate", "solid"])
def solid(request):
    return request.param
