"""Sizes past which input is refused. docs/reference.md lists them for users."""

from fanin._util.errors import FaninError

ROWS = 50_000_000
COLUMNS = 20_000
CLASSES = 1_000
OUTPUTS = 64
CATEGORIES = 1_024
LUTS = 100_000
MODEL_BYTES = 512 << 20
DATA_BYTES = 8 << 30
VECTORS = 1_000_000
WEIGHTS = 10_000_000
HARDWARE_WEIGHTS = 30_000
# Of imported trees: the nodes that are read, and the splits and the depth that become hardware.
TREE_NODES, HARDWARE_SPLITS, HARDWARE_DEPTH = 10_000_000, 100_000, 200
EVALUATIONS = 100_000_000
# Of a diluted memory, whose matrix then takes 128 MiB; and of a Hopfield network.
NEURONS, GROUPS, SYMBOL_BITS = 32_768, 256, 12
HOPFIELD_NEURONS = 8192
# Of a stream: the samples or pixels in one frame, their channels, and the bits of one of those.
FRAME_SAMPLES, CHANNELS, SAMPLE_BITS = 2**21, 64, 32
BEAT_BITS = 4096
# Every word is then exact in a float64.
WORD_BITS = 53
LIBERTY_BYTES = 2**30


def check(what: str, count: int, limit: int, remedy: str) -> None:
    if count > limit:
        raise FaninError(f"{what}: {count:,} is over the limit of {limit:,}. {remedy}")
