"""The compiled attention, held to the fp64 path that test_equations.py holds to the paper."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

import mcm
from mcm.models import lanes, line_attention
from mcm.models.transformer import HEADS, axial_attention


def random_maps(batch, height, width, head):
    """Q, K, V and a gradient."""
    torch.manual_seed(0)
    return torch.randn(4, batch, height, width, HEADS * head)


def value_and_gradients(maps):
    *inputs, grad = (x.clone().requires_grad_() for x in maps)
    attended = axial_attention(*inputs)
    return attended, *torch.autograd.grad(attended, inputs, grad)


@settings(max_examples=40)
@given(st.tuples(st.integers(1, 3), st.integers(1, 35), st.integers(1, 35), st.integers(1, 19)))
@example((1, 96, 96, 8))
@example((2, 6, 6, 128))
@example((0, 2, 3, 1))
def test_any_shape_gives_the_values_and_gradients_of_attention(shape):
    maps = random_maps(*shape)
    expected = value_and_gradients(maps.double())
    actual = value_and_gradients(maps)
    assert "CpuAxialAttention" in actual[0].grad_fn.name()
    torch.testing.assert_close(actual, expected, rtol=1e-5, atol=2e-5, check_dtype=False)


def test_scores_in_the_thousands_do_not_overflow():
    maps = random_maps(2, 9, 20, 8)
    maps[:2] *= 30
    expected = value_and_gradients(maps.double())
    torch.testing.assert_close(
        value_and_gradients(maps), expected, rtol=1e-2, atol=1e-2, check_dtype=False
    )


def test_bf16_is_rounded_only_at_the_end():
    maps = random_maps(2, 9, 20, 8).bfloat16()
    for actual, exact in zip(*map(value_and_gradients, (maps, maps.float())), strict=True):
        assert torch.equal(actual, exact.bfloat16())


@pytest.mark.parametrize("bad", [float("nan"), float("inf")])
def test_a_diverged_query_spoils_its_own_head_and_no_other(bad):
    query, key, value, _ = random_maps(1, 5, 7, 2)
    query[0, 1, 2, 2] = bad
    spoilt = axial_attention(query, key, value).isnan().nonzero().tolist()
    assert spoilt == [[0, 1, 2, 2], [0, 1, 2, 3]]


def test_threads_change_no_bit(monkeypatch):
    maps, results = random_maps(1, 3, 17, 3), []
    for threads in (1, 5):  # more than there are rows
        monkeypatch.setattr(torch, "get_num_threads", lambda threads=threads: threads)
        results.append(value_and_gradients(maps))
    torch.testing.assert_close(*results, rtol=0, atol=0)


@pytest.mark.parametrize(("query", "key"), [((1, 2, 2, 10),) * 2, ((1, 3, 3, 8), (1, 2, 2, 8))])
def test_shapes_that_would_be_read_out_of_bounds_are_refused(query, key):
    with pytest.raises(ValueError, match="whole heads"):
        axial_attention(torch.ones(query), torch.ones(key), torch.ones(key))


def test_an_edit_of_the_lanes_renews_the_cached_kernels():
    digest = hashlib.sha256(Path(lanes.__file__).read_text("utf-8").encode()).hexdigest()[:12]
    assert digest == line_attention.LANES_DIGEST, f"Set LANES_DIGEST to {digest}."


def test_it_runs_from_an_archive_with_no_home_as_a_served_model_does(tmp_path):
    package = Path(mcm.__file__).parent
    with ZipFile(tmp_path / "code.zip", "w") as archive:
        for source in package.rglob("*.py"):
            archive.write(source, source.relative_to(package.parent))
    places = {"PYTHONPATH": "code.zip", "HOME": os.devnull, "XDG_CACHE_HOME": os.devnull}
    program = (
        "import torch; from mcm.models import transformer as t;"
        "print(t.axial_attention(*torch.ones(3, 1, 2, 2, 4)).mean().round().item(), t.__file__)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", program], env=os.environ | places, cwd=tmp_path, text=True
    )
    assert printed.startswith("2.0 ") and "code.zip" in printed
