"""A permute reduced to its fewest axes and widest elements."""

import math
from dataclasses import dataclass, replace

import kernrig

WIDEST = 16  # bytes in one access


@dataclass(frozen=True)
class Axis:
    length: int
    x_stride: int
    y_stride: int


@dataclass(frozen=True)
class Side:
    """How one of the tensors lies in memory. Sizes count elements of `Geometry.pack` neighbours."""

    strides: tuple[int, ...]
    order: tuple[int, ...]  # axes by growing stride, without those that broadcast
    dense: int  # how many of those, from the first, are contiguous together
    itemsize: int
    offset: int


@dataclass(frozen=True)
class Geometry:
    lengths: tuple[int, ...]
    x: Side
    y: Side
    pack: int


def geometry_of(problem: kernrig.Problem, widest_pack: int) -> Geometry:
    """`widest_pack` is in bytes."""
    x, y = problem.tensors["x"], problem.tensors["y"]
    x_strides = [x.views[0].strides[axis] for axis in problem.derived["order"]]
    axes = [Axis(*each) for each in zip(y.views[0].shape, x_strides, y.views[0].strides, strict=True)]
    axes = _merged(axes if y.size else [])  # an empty y launches nothing, so any plan will do
    inner, *outer = axes
    pack = 1
    if inner.x_stride == inner.y_stride == 1:
        most = max(widest_pack // max(x.dtype.size, y.dtype.size), 1)
        outer_strides = (stride for axis in outer for stride in (axis.x_stride, axis.y_stride))
        pack = math.gcd(most, inner.length, x.offset, y.offset, *outer_strides)
        outer = [Axis(axis.length, axis.x_stride // pack, axis.y_stride // pack) for axis in outer]
        axes = _merged([replace(inner, length=inner.length // pack), *outer])
    lengths = tuple(axis.length for axis in axes)
    return Geometry(
        lengths,
        _side(lengths, tuple(axis.x_stride for axis in axes), x, pack),
        _side(lengths, tuple(axis.y_stride for axis in axes), y, pack),
        pack,
    )


def _merged(axes: list[Axis]) -> list[Axis]:
    """In y's order, the fastest first, with neighbours joined where they are neighbours in x too."""
    merged: list[Axis] = []
    for axis in sorted((axis for axis in axes if axis.length > 1), key=lambda axis: axis.y_stride):
        last = merged[-1] if merged else None
        if last and (axis.x_stride, axis.y_stride) == (last.length * last.x_stride, last.length * last.y_stride):
            merged[-1] = replace(last, length=last.length * axis.length)
        else:
            merged.append(axis)
    return merged or [Axis(1, 1, 1)]


def _side(lengths: tuple[int, ...], strides: tuple[int, ...], tensor: kernrig.Tensor, pack: int) -> Side:
    order = tuple(sorted((axis for axis, stride in enumerate(strides) if stride), key=strides.__getitem__))
    dense, reach = 0, 1
    while dense < len(order) and strides[order[dense]] == reach:
        reach *= lengths[order[dense]]
        dense += 1
    return Side(strides, order, dense, tensor.dtype.size * pack, tensor.offset // pack)
