import pytest

from sb.scheduler.machine.gpu import cuda_environment, find_gpu, find_gpus
from sb.search_spaces.errors import InputError


@pytest.mark.parametrize(
    ("visible", "device", "entry", "card"),
    [
        (None, "auto", "0", 0),
        (None, "CUDA:2", "2", 2),
        (None, "cpu", "", None),
        ("2,1", "auto", "2", 2),
        ("2, 1", "1", "1", 1),
        ("GPU-bb", "cuda", "GPU-bb", 1),
        ("", "auto", "", None),
        ("-1", "auto", "", None),
    ],
)
def test_the_gpu_that_is_watched_is_the_one_that_the_worker_sees(visible, device, entry, card, cards, monkeypatch):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    gpu = find_gpu(device)
    assert cuda_environment(gpu)["CUDA_VISIBLE_DEVICES"] == entry
    assert (gpu and cards.index(gpu.handle)) == card


@pytest.mark.parametrize(
    ("visible", "device", "message"),
    [
        ("1", "cuda:1", "1 of this machine's 3"),
        ("", "cuda", "0 of"),
        ("7", "auto", "'7'"),
        ("0", "tpu", "takes auto"),
        ("0,1", "0,2", "2 of"),
        ("", "all", "0 of"),
        ("0", "cuda:0,", "takes auto"),
    ],
)
def test_a_gpu_that_is_not_there_is_refused(visible, device, message, cards, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    with pytest.raises(InputError, match=message):
        find_gpu(device)


@pytest.mark.parametrize(
    ("visible", "device", "seen"),
    [("0,1,2", "all", "0,1,2"), ("2,0", "all", "2,0"), ("0,1,2", "cuda:2, cuda:0,0", "0,2")],
)
def test_several_gpus_can_be_named(visible, device, seen, cards, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert cuda_environment(*find_gpus(device))["CUDA_VISIBLE_DEVICES"] == seen
