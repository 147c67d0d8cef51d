"""PyTorch's ways to permute and to unfold."""

from collections.abc import Callable, Sequence

import torch
from torch.nn import functional

Sizes = Sequence[int]

# Each shape gets its own kernel. Past this limit PyTorch would run the function uncompiled.
torch._dynamo.config.recompile_limit = torch._dynamo.config.accumulated_recompile_limit = 10_000


def permute(x: torch.Tensor, y: torch.Tensor, order: Sizes) -> None:
    y.copy_(x.permute(order))


def im2col(x: torch.Tensor, y: torch.Tensor, taps: Sizes, stride: Sizes, dilation: Sizes, pad: Sizes) -> None:
    windows = functional.pad(x, [0, 0, *(each for each in reversed(pad) for _ in range(2))])
    for axis in range(len(taps)):
        span = (taps[axis] - 1) * dilation[axis] + 1
        windows = windows.unfold(axis + 1, span, stride[axis])[..., :: dilation[axis]]
    y.copy_(windows.movedim(len(taps) + 1, -1))


def im2col_by_index(x: torch.Tensor, y: torch.Tensor, taps: Sizes, stride: Sizes, dilation: Sizes, pad: Sizes) -> None:
    """The same as one gather, which leaves the compiler no padded copy to make."""
    rank, indices, is_inside = len(taps), [], torch.ones((), dtype=torch.bool, device=x.device)
    for axis, length in enumerate(x.shape[1:-1]):
        starts = torch.arange(y.shape[axis + 1], device=x.device).view(-1, *[1] * (2 * rank - 1 - axis)) * stride[axis]
        steps = torch.arange(taps[axis], device=x.device).view(-1, *[1] * (rank - 1 - axis)) * dilation[axis]
        index = starts + steps - pad[axis]
        indices.append(index.clamp(0, length - 1))
        is_inside = is_inside & (index >= 0) & (index < length)
    y.copy_(torch.where(is_inside[..., None], x[(slice(None), *indices)], 0))


def unfold(x: torch.Tensor, y: torch.Tensor, taps: Sizes, stride: Sizes, dilation: Sizes, pad: Sizes) -> None:
    """F.unfold is channels-first, so its time here includes a change of layout on each side."""
    images, channels = x.shape[0], x.shape[-1]
    columns = functional.unfold(x.permute(0, 3, 1, 2), taps, dilation, pad, stride)
    patches = columns.view(images, channels, -1, columns.shape[-1]).permute(0, 3, 2, 1)
    y.view(patches.shape).copy_(patches)


def compiled_over_patches(function: Callable[..., None]) -> Callable[..., None]:
    """`function` gets y as (n, positions.., taps.., c). Inductor loops over the shape of the argument that it writes,
    and given y as a matrix it makes a kernel that takes up to twice as long as one that returns its result."""
    compiled = torch.compile(function, dynamic=False, fullgraph=True)

    def run(x: torch.Tensor, y: torch.Tensor, output: Sizes, taps: Sizes, *window: Sizes) -> None:
        compiled(x, y.view(x.shape[0], *output, *taps, x.shape[-1]), taps, *window)

    return run


compiled_permute = torch.compile(permute, dynamic=False, fullgraph=True)
compiled_im2col = compiled_over_patches(im2col)
compiled_im2col_by_index = compiled_over_patches(im2col_by_index)
