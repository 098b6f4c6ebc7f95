"""Proving sums by algebra, since trees of counters defeat a SAT solver.

The hardware's word less the wanted sum is a polynomial in nodes. Putting a node's own polynomial
in its place never changes the value. Working back from the outputs, the products within each
counter cancel, and in the end everything does. This is Ciesielski's backward rewriting.
"""

from collections import Counter, defaultdict
from collections.abc import Container
from functools import lru_cache

from fanin.proof.logic import Logic
from fanin.proof.reference import Weights

# A coefficient for each product of nodes.
type Polynomial = dict[frozenset[int], int]

# A step that makes more products than this is not going to cancel.
_MOST_PRODUCTS = 40_000
# A SAT solver can take over from a polynomial of this size.
_FEW_TERMS = 300


def simplify(logic: Logic, weights: Weights, width: int, cuts: Container[int]) -> Polynomial | None:
    """A short polynomial that equals the weighted sum modulo 2**width, if one is found."""
    polynomial = _Rewriting(1 << width)
    for node, weight in weights.items():
        polynomial.add(frozenset({node} - {0}), weight)
    gates = [n for n in logic.cone(weights, cuts) if logic.inputs[n] and n not in cuts]
    readers = Counter(each for node in gates for each in logic.inputs[node])
    # A node is ready once all its readers are replaced, and held back while it is in a product.
    ready, left = [node for node in gates if not readers[node]], set(gates)
    held: list[int] = []
    shortest = None
    while True:
        if len(polynomial.terms) < (_FEW_TERMS if shortest is None else len(shortest)):
            shortest = dict(polynomial.terms)
        if not (polynomial.terms and (ready or held)):
            return shortest
        if not ready:
            # Of the nodes within products, the one that brings in the fewest others.
            node = min(
                held, key=lambda n: sum(not polynomial.uses[each] for each in logic.inputs[n])
            )
            held.remove(node)
        elif polynomial.multiplies(node := ready.pop()):
            held.append(node)
            continue
        if not polynomial.replace(node, logic.inputs[node], logic.tables[node]):
            return shortest
        for each in logic.inputs[node]:
            readers[each] -= 1
            ready += [each] * (not readers[each] and each in left)
        # Products may have cancelled, which frees their nodes.
        if not ready:
            ready = [n for n in held if not polynomial.multiplies(n)]
            held = [n for n in held if n not in ready]


class _Rewriting:
    def __init__(self, modulus: int) -> None:
        self._modulus = modulus
        self.terms: Polynomial = {}
        self.uses: dict[int, set[frozenset[int]]] = defaultdict(set)

    def multiplies(self, node: int) -> bool:
        return any(len(term) > 1 for term in self.uses[node])

    def add(self, term: frozenset[int], amount: int) -> None:
        if total := (self.terms.get(term, 0) + amount) % self._modulus:
            if term not in self.terms:
                for node in term:
                    self.uses[node].add(term)
            self.terms[term] = total
        elif self.terms.pop(term, 0):
            for node in term:
                self.uses[node].discard(term)

    def replace(self, node: int, inputs: tuple[int, ...], entries: int) -> bool:
        if not (terms := list(self.uses[node])):
            return True
        own = [
            (frozenset(inputs[p] for p in pins), n) for pins, n in _products(entries, len(inputs))
        ]
        if len(own) * len(terms) > _MOST_PRODUCTS:
            return False
        changes: Polynomial = defaultdict(int)
        for term in terms:
            amount, rest = self.terms[term], term - {node}
            changes[term] -= amount
            for product, factor in own:
                changes[rest | product] += amount * factor
        for term, amount in changes.items():
            self.add(term, amount)
        return True


@lru_cache(maxsize=4096)
def _products(entries: int, pins: int) -> list[tuple[list[int], int]]:
    """A table as a polynomial, by the Möbius transform: each product's pins and coefficient."""
    values = [entries >> address & 1 for address in range(1 << pins)]
    for pin in range(pins):
        values = [v - (a >> pin & 1) * values[a & ~(1 << pin)] for a, v in enumerate(values)]
    return [([p for p in range(pins) if a >> p & 1], v) for a, v in enumerate(values) if v]
