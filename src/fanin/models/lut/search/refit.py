"""The kernels that refit one table: which signals its pins read, and what its entries are.

A table splits the rows into 64 cells, one for each address. Given how much each row would gain
from the table being on, the best entry of a cell is the sign of its summed gain, and the merit
of the table is the sum of those sums' sizes.

`bits` holds a row's signals in uint64 words, signal s at bit s % 64 of word s // 64.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fanin._util.arrays import Array, kernel

# Sums of whole-number gains must fit an int16, which is what makes the search fast.
_FEWEST_DRAWS, _MOST_DRAWS = 4000, 32000
_CELLS = 64
_ONE = np.uint64(1)
_GOLDEN = 0.6180339887498949


class Prices(NamedTuple):
    """What it costs to read each signal. The kernels keep `uses` and `room` up to date."""

    # LUTs for each signal, shared among its readers.
    cost: Array
    uses: Array
    # The loss that each signal must save, and (one element) how many more LUTs may be bought.
    price: Array
    room: Array


class Search(NamedTuple):
    fan_in: int
    # The most pins to change.
    swaps: int
    # In 0..1: where the systematic sampling starts.
    phase: float


@intrinsic  # type: ignore[untyped-decorator]
def _add_where_on(_: Any, sums: Any, start: Any, bits: Any, amount: Any) -> Any:
    """sums[start + k] += amount for each of the 64 `bits` that is on, as one vector operation.

    As a loop this does not vectorise, and it is where training spends its time.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, first, word, value = arguments
        lanes = ir.VectorType(ir.IntType(16), 64)
        data = context.make_array(signature.args[0])(context, builder, array).data
        place = builder.bitcast(builder.gep(data, [first]), lanes.as_pointer())
        single = builder.insert_element(lanes(None), value, ir.IntType(32)(0))
        spread = builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), 64)(None))
        on = builder.sext(builder.bitcast(word, ir.VectorType(ir.IntType(1), 64)), lanes)
        total = builder.add(builder.load(place, align=2), builder.and_(on, spread))
        builder.store(total, place, align=2)

    return types.void(sums, types.intp, types.uint64, types.int16), generate


@kernel
def _wire_pin(bits: Array, pin: int, signal: int, cells: Array) -> None:
    """Set one bit of each row's address."""
    word, place, others = np.uint64(signal // 64), np.uint64(signal % 64), np.uint8(~(1 << pin))
    for row in range(len(cells)):
        cells[row] = cells[row] & others | np.uint8(bits[row, word] >> place & _ONE) << pin


@kernel
def _addresses(bits: Array, pins: Array, cells: Array) -> None:
    words, places = np.empty(6, np.uint64), np.empty(6, np.uint64)
    for pin in range(6):
        words[pin], places[pin] = divmod(pins[pin], 64)
    for row in range(len(cells)):
        cell = np.uint64(0)
        for pin in range(6):
            cell |= (bits[row, words[pin]] >> places[pin] & _ONE) << np.uint64(pin)
        cells[row] = cell


@kernel
def _round_gains(gain: Array, scale: float, phase: float, rows: Array, whole: Array) -> int:
    """Systematic sampling: list the rows whose scaled gain does not round to 0."""
    running, drawn, count = phase, 0, 0
    for row in range(len(gain)):
        running += abs(gain[row]) * scale
        size = int(running) - drawn
        drawn += size
        rows[count], whole[count] = row, size if gain[row] > 0 else -size
        count += size > 0
    return count


@kernel
def _histogram(
    bits: Array, cells: Array, rows: Array, whole: Array, totals: Array, sums: Array
) -> None:
    """totals[cell] = the summed gain there; sums[cell, s] = the part of it where s is on."""
    totals[:] = 0
    sums[:] = 0
    # Rows wait until their cell has four, which saves three passes over that cell's sums.
    waiting, count = np.empty((_CELLS, 4), np.uint32), np.zeros(_CELLS, np.uint8)
    words = bits.shape[1]
    for k in range(len(rows)):
        cell = cells[rows[k]]
        totals[cell] += whole[k]
        waiting[cell, count[cell]] = k
        count[cell] = (count[cell] + 1) & 3
        if count[cell] == 0:
            a, b, c, d = waiting[cell, 0], waiting[cell, 1], waiting[cell, 2], waiting[cell, 3]
            ra, rb, rc, rd = rows[a], rows[b], rows[c], rows[d]
            wa, wb, wc, wd = whole[a], whole[b], whole[c], whole[d]
            for i in range(words):
                xa, xb, xc, xd = bits[ra, i], bits[rb, i], bits[rc, i], bits[rd, i]
                start = 64 * (cell * words + i)
                _add_where_on(sums, start, xa, wa)
                _add_where_on(sums, start, xb, wb)
                _add_where_on(sums, start, xc, wc)
                _add_where_on(sums, start, xd, wd)
    for left in range(_CELLS):
        for slot in range(count[left]):
            a = waiting[left, slot]
            for i in range(words):
                _add_where_on(sums, 64 * (left * words + i), bits[rows[a], i], whole[a])


@kernel
def _merits(totals: Array, sums: Array, pin: int, merit: Array) -> None:
    """merit[s] = the table's merit if signal s took over `pin`."""
    merit[:] = 0
    for cell in range(_CELLS):
        if not cell >> pin & 1:
            low, high = sums[cell], sums[cell | 1 << pin]
            total = np.int16(totals[cell] + totals[cell | 1 << pin])
            for s in range(len(merit)):
                on = np.int16(low[s] + high[s])
                merit[s] += np.int16(np.int16(abs(on)) + np.int16(abs(np.int16(total - on))))


@kernel
def _rewire(
    bits: Array, gain: Array, pins: Array, cells: Array, prices: Prices, search: Search, turn: int
) -> None:
    """Make the best swaps of one pin, each while it pays for the LUTs that it brings in."""
    mass = 0.0
    for row in range(len(gain)):
        mass += abs(gain[row])
    if not mass > 1e-25:
        return
    signals, scale = 64 * bits.shape[1], min(max(2 * len(gain), _FEWEST_DRAWS), _MOST_DRAWS) / mass
    rows, whole = np.empty(len(gain) + 1, np.uint32), np.empty(len(gain) + 1, np.int16)
    totals, sums = np.empty(_CELLS, np.int16), np.empty((_CELLS, signals), np.int16)
    merit, charge = np.empty(signals, np.int16), np.empty(signals, np.float32)
    # Merit counts a cell's gain twice: once for on, and once against off.
    price = np.empty(signals, np.float32)
    for s in range(signals):
        price[s] = min(2 * prices.price[s] * scale, 1e9)
    for swap in range(search.swaps):
        phase = (search.phase + (turn * search.swaps + swap) * _GOLDEN) % 1
        count = _round_gains(gain, scale, phase, rows, whole)
        _histogram(bits, cells, rows[:count], whole, totals, sums)
        for s in range(signals):
            affordable = prices.uses[s] > 0 or prices.cost[s] <= prices.room[0]
            charge[s] = price[s] / (max(prices.uses[s], 0) + 1) if affordable else np.float32(1e30)
        best, best_pin, best_signal = 0.5, -1, -1
        for cell in range(_CELLS):
            best += abs(totals[cell])
        for pin in range(search.fan_in):
            _merits(totals, sums, pin, merit)
            now = pins[pin]
            refund = price[now] / max(prices.uses[now], 1)
            for s in range(signals):
                if merit[s] - charge[s] + refund > best and s != now:
                    best, best_pin, best_signal = merit[s] - charge[s] + refund, pin, s
        if best_pin < 0:
            return
        if prices.uses[best_signal] <= 0:
            prices.room[0] -= prices.cost[best_signal]
        prices.uses[pins[best_pin]] -= 1
        prices.uses[best_signal] += 1
        pins[best_pin] = best_signal
        _wire_pin(bits, best_pin, best_signal, cells)


@kernel
def _cell_sums(cells: Array, values: Array) -> Array:
    sums = np.zeros(_CELLS)
    for row in range(len(cells)):
        sums[cells[row]] += values[row]
    return sums


@kernel
def _best_entries(gains: Array) -> np.uint64:
    """On where a cell gains. A cell that no row reached follows the cells one pin away."""
    entries = np.uint64(0)
    for cell in range(_CELLS):
        vote = gains[cell]
        if vote == 0:
            for pin in range(6):
                vote += gains[cell ^ 1 << pin]
        entries |= np.uint64(vote > 0) << np.uint64(cell)
    return entries


@kernel
def _worth(gains: Array) -> float:
    """The loss that the best entries save, against the better of always off and always on."""
    sizes, total = 0.0, 0.0
    for cell in range(_CELLS):
        sizes += abs(gains[cell])
        total += gains[cell]
    return (sizes - abs(total)) / 2


@kernel
def _where_on(entries: np.uint64, value: float, otherwise: float) -> Array:
    table = np.empty(_CELLS, np.float32)
    for cell in range(_CELLS):
        table[cell] = value if entries >> np.uint64(cell) & np.uint64(1) else otherwise
    return table


@kernel
def refit_table(bits: Array, gain: Array, pins: Array, prices: Prices, search: Search) -> np.uint64:
    """Change `pins` in place and return the entries."""
    cells = np.empty(len(gain), np.uint8)
    _addresses(bits, pins, cells)
    _rewire(bits, gain, pins, cells, prices, search, 0)
    return _best_entries(_cell_sums(cells, gain))


@kernel
def refit_votes(
    bits: Array,
    weight: Array,
    target: Array,
    odds: Array,
    step: float,
    pins: Array,
    entries: Array,
    prices: Prices,
    search: Search,
) -> Array:
    """Refit tables of one class in turn, and return the worth of each.

    A table that is on multiplies the class's odds by e**step.
    """
    worth = np.empty(len(pins))
    cells, gain = np.empty(len(odds), np.uint8), np.empty(len(odds), np.float32)
    half_step, one = np.float32(np.exp(step / 2)), np.float32(1)
    for table in range(len(pins)):
        _addresses(bits, pins[table], cells)
        factor = _where_on(entries[table], np.exp(-step), 1.0)
        for row in range(len(odds)):
            odds[row] *= factor[cells[row]]
        for row in range(len(odds)):
            chance = one - one / (one + odds[row] * half_step)
            gain[row] = weight[row] * np.float32(step) * (target[row] - chance)
        _rewire(bits, gain, pins[table], cells, prices, search, table)
        gains = _cell_sums(cells, gain)
        entries[table], worth[table] = _best_entries(gains), _worth(gains)
        factor = _where_on(entries[table], np.exp(step), 1.0)
        for row in range(len(odds)):
            odds[row] *= factor[cells[row]]
    return worth


@kernel
def refit_terms(
    bits: Array,
    weight: Array,
    residual: Array,
    pins: Array,
    entries: Array,
    shifts: Array,
    most_shift: int,
    prices: Prices,
    search: Search,
) -> Array:
    """Like `refit_votes`, for regression. Weights change too, unless `most_shift` is negative.

    The bias is free, so a table is on where the mean residual is nearer the upper of two levels.
    """
    worth = np.empty(len(pins))
    cells, gain = np.empty(len(weight), np.uint8), np.empty(len(weight), np.float32)
    for table in range(len(pins)):
        _addresses(bits, pins[table], cells)
        step = float(1 << shifts[table])
        added = _where_on(entries[table], step, 0.0)
        mean, share, total = 0.0, 0.0, 0.0
        for row in range(len(weight)):
            residual[row] += added[cells[row]]
            mean += weight[row] * residual[row]
            share += weight[row] * added[cells[row]] / step
            total += weight[row]
        mean, share = mean / total, share / total
        middle = mean + (step * (0.5 - share) if 0 < share < 1 else 0.0)
        for row in range(len(weight)):
            gain[row] = weight[row] * step * (residual[row] - middle)
        _rewire(bits, gain, pins[table], cells, prices, search, table)
        sizes, gains = _cell_sums(cells, weight), _cell_sums(cells, gain)
        for _ in range(3):
            entries[table] = _best_entries(gains)
            on = _where_on(entries[table], 1.0, 0.0)
            size_on, gain_on, gain_all = 0.0, 0.0, 0.0
            for cell in range(_CELLS):
                size_on += on[cell] * sizes[cell]
                gain_on += on[cell] * gains[cell]
                gain_all += gains[cell]
            if not 1e-9 < size_on / total < 1 - 1e-6:
                break
            if most_shift >= 0:
                gap = (gain_on / size_on - (gain_all - gain_on) / (total - size_on)) / step
                shifts[table] = min(max(int(np.log2(max(gap, 1.0) / 0.75)), 0), most_shift)
            moved = mean + (1 << shifts[table]) * (0.5 - size_on / total) - middle
            middle += moved
            for cell in range(_CELLS):
                gains[cell] -= moved * step * sizes[cell]
        worth[table] = _worth(gains) * (1 << shifts[table]) / step
        added = _where_on(entries[table], float(1 << shifts[table]), 0.0)
        for row in range(len(weight)):
            residual[row] -= added[cells[row]]
    return worth
