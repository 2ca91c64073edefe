import pytest


@pytest.fixture(params=["bvh", "octree", "bsp"])
def index(request):
    return request.param
