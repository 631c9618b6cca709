import torch


def assert_same_function(found, expected, inputs, tolerance=1e-8):
    """Equal values, and equal gradients of a random projection with respect to each input."""
    torch.testing.assert_close(found, expected, rtol=tolerance, atol=tolerance)
    direction = torch.randn_like(found)
    torch.testing.assert_close(
        torch.autograd.grad(found, inputs, direction),
        torch.autograd.grad(expected, inputs, direction),
        rtol=tolerance,
        atol=tolerance,
    )
