import pytest
from support import KERNELS, Sample


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """Each kernel's synthetic events. A test that changes them takes a copy."""
    sizes = {"hcal": (40, 200), "ecal": (40, 300), "tpc": (5, 300)}
    return {
        kernel: Sample.make(
            kernel, tmp_path_factory.mktemp(kernel), f"--count={count}", f"--channels={channels}"
        )
        for kernel, (count, channels) in sizes.items()
    }


@pytest.fixture(params=KERNELS)
def sample(request, samples):
    return samples[request.param]


@pytest.fixture
def hcal(samples):
    return samples["hcal"]


@pytest.fixture
def ecal(samples):
    return samples["ecal"]


@pytest.fixture
def tpc(samples):
    return samples["tpc"]
