"""A large image's design may read only every second, fourth or eighth pixel and line.

Its window then covers more of the scene, and its line buffers are shorter.
"""

from functools import reduce
from operator import and_, or_

from msgspec.structs import replace

from fanin._util.arrays import Array
from fanin.circuit.graph import ANSWER, Bit, Circuit, Sequential, rewired
from fanin.models.lut.streams.image_menu import frame_places
from fanin.models.lut.streams.menu import Menu
from fanin.targets.families import Family

# Smaller images are read whole, and none is thinned to under the second figure.
_LARGE_SIDE, _LEAST_SIDE = 48, 20


def strides_for(shape: tuple[int, ...]) -> list[int]:
    """Those worth trying, the widest first."""
    large = len(shape) > 1 and min(shape) >= _LARGE_SIDE
    wide = [1 << k for k in range(7, 0, -1) if large and min(shape) >> k >= _LEAST_SIDE]
    return [*wide[:2], 1]


def thinned(words: Array, shape: tuple[int, ...], stride: int) -> Array:
    return words.reshape(len(words), *shape, -1)[:, ::stride, ::stride].reshape(len(words), -1)


def spread(circuit: Circuit, shape: tuple[int, ...], stride: int, family: Family) -> Circuit:
    """A circuit for thinned images, made to take whole ones. Its registers skip the rest."""
    menu = Menu(circuit.inputs, family)
    low = [
        menu.add(Bit(word, k))
        for word in frame_places(menu, shape)
        for k in range(stride.bit_length() - 1)
    ]
    read = menu.gate(lambda skipped: not skipped, reduce(lambda a, b: menu.gate(or_, a, b), low))
    places = {index: index for index in range(circuit.given)}
    for index, old in enumerate(circuit.nodes[circuit.given :], circuit.given):
        if isinstance(node := rewired(old, places), Sequential):
            when = read if node.when is None else menu.gate(and_, read, node.when)
            node = replace(node, when=when, clear=node.clear and menu.gate(and_, read, node.clear))
        places[index] = menu.add(node)
    return menu.builder.build({ANSWER: places[circuit.outputs[0].node]}, menu.framing).pruned()
