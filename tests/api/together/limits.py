"""Forced actions, capacities and the baselines under them, by sorting or linear programme."""

import itertools
import math

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from tests.api.together.cases import formula


class Limits:
    """`forced` has each case's forced action, or -1. `room[action]` is by period, after those."""

    def __init__(self, cases, forces, capacity, per):
        self.cases, self.size = cases, cases.size
        self.forced, self.taken = np.full(len(cases), -1), []
        for text in forces:
            action, condition = text.split(" if ")
            meets = (formula(condition, cases.rows) != 0) & (self.forced < 0)
            self.forced[meets] = cases.actions.index(action)
            self.taken.append(meets.sum())
        self.free = self.forced < 0
        days = cases["day"] if per else np.zeros(len(cases))
        self.periods, self.room = [days == day for day in np.unique(days)], {}
        for name, limit in capacity.items():
            action = cases.actions.index(name)
            self.room[action] = []
            for period in self.periods:
                size = self.size[period].sum()
                room = limit * size if limit < 1 else min(limit, size)
                room = room if cases.is_weighted else math.floor(room + 1e-9)
                used = self.size[period & (self.forced == action)].sum()
                self.room[action].append(max(room - used, 0))
        self.uncapped = [a for a in range(len(cases.actions)) if a not in self.room]

    def obeying(self, actions):
        return self.cases.assignment(np.where(self.free, actions, self.forced))

    def fits(self, given):
        used = (self.size * self.free)[:, None] * given
        return all(
            used[period, action].sum() <= room + 1e-9
            for action, rooms in self.room.items()
            for period, room in zip(self.periods, rooms, strict=True)
        )

    def allocate(self, costs, ties):
        """What the cases get, if the manual settles that; and the mean over orders of equals."""
        if not self.room:
            return (self.obeying(costs.round(11).argmin(axis=1)),) * 2
        others = np.array(self.uncapped)[costs[:, self.uncapped].round(11).argmin(axis=1)]
        gains = (costs[np.arange(len(costs)), others][:, None] - costs).round(13)
        whole, even = self.obeying(others), self.obeying(others)
        if len(self.room) == 1:
            ((action, rooms),) = self.room.items()
            for period, room in zip(self.periods, rooms, strict=True):
                line = np.flatnonzero(period & self.free & (gains[:, action] > 0))
                keys = {i: (-gains[i, action], -ties[i]) for i in line}
                self._serve(keys, [(action, room)], whole, even)
            return whole, even
        best = self.least(-gains * self.size[:, None], self.size)
        kinds = {}
        for p, period in enumerate(self.periods):
            for i in np.flatnonzero(period & self.free):
                kinds.setdefault((p, *np.maximum(gains[i, list(self.room)], 0)), []).append(i)
        for line in kinds.values():
            worth = [a for a in np.argsort(-gains[line[0]]) if gains[line[0], a] > 0]
            places = [(a, self.size[line] @ best[line, a]) for a in worth]
            self._serve({i: -ties[i] for i in line}, places, whole, even)
        return None if self.cases.is_weighted else whole, even

    def _serve(self, keys, places, whole, even):
        """Hand out some places, the best first, along a line that is in order of `keys`."""
        ahead = 0.0
        for _, level in itertools.groupby(sorted(keys, key=keys.get), keys.get):
            equals, start = list(level), 0.0
            ends = ahead + np.cumsum(self.size[equals])
            shares = np.zeros(even.shape[1])
            for action, room in places:
                overlap = min(start + room, ends[-1]) - max(start, ahead)
                shares[action] = max(overlap, 0) / (ends[-1] - ahead)
                served = np.array(equals)[(ends > start + 1e-7) & (ends <= start + room + 1e-7)]
                whole[served] = np.eye(whole.shape[1])[action]
                start += room
            even[equals] = shares + (1 - shares.sum()) * even[equals]
            ahead = ends[-1]

    def least(self, costs, size, requirements=()):
        """The cheapest of all assignments, where a case takes `size` places. None if none fits."""
        cases, actions = costs.shape
        usages, most = [one.usage for one in requirements], [0] * len(requirements)
        for action, rooms in self.room.items():
            for period, room in zip(self.periods, rooms, strict=True):
                usages.append(np.outer(size * period * self.free, np.arange(actions) == action))
                most.append(room)
        highest = np.where(self.free[:, None], 1, self.obeying(0)).ravel()
        found = linprog(
            costs.ravel(),
            A_ub=[usage.ravel() for usage in usages] or None,
            b_ub=most or None,
            A_eq=sparse.kron(sparse.eye(cases), np.ones((1, actions))),
            b_eq=np.ones(cases),
            bounds=np.column_stack([0 * highest, highest]),
            options={"dual_feasibility_tolerance": 1e-10, "primal_feasibility_tolerance": 1e-10},
        )
        return found.x.reshape(costs.shape) if found.success else None

    def constants(self):
        """One action for all, with any of the capped ones handed out at random, in any order."""
        for action, length in itertools.product(self.uncapped, range(len(self.room) + 1)):
            for filled in itertools.permutations(self.room, length):
                given = self.obeying(action)
                for p, period in enumerate(self.periods):
                    free = period & self.free
                    for capped in filled if free.any() else ():
                        share = self.room[capped][p] / self.size[free].sum()
                        given[free, capped] = np.minimum(share, given[free, action])
                        given[free, action] -= given[free, capped]
                yield given

    def cheapest_mixture(self, assignments, requirements):
        """The least cost of a lottery among some assignments that meets some requirements."""
        found = linprog(
            list(map(self.cases.cost, assignments)),
            A_ub=[[(r.usage * one).sum() for one in assignments] for r in requirements] or None,
            b_ub=[0] * len(requirements) or None,
            A_eq=np.ones((1, len(assignments))),
            b_eq=[1],
        )
        return found.fun if found.success else None

    def baseline(self, requirements):
        """Like `perfect`, it ignores requirements that it cannot meet."""
        wanted = list(map(self.cases.requirement, requirements))
        found = self.cheapest_mixture(list(self.constants()), wanted)
        return self.baseline([]) if found is None else found

    def perfect(self, requirements):
        """In a capacity or a share, a labelled case counts for all those that it stands for."""
        cases = self.cases
        wanted = [cases.requirement(text, cases.weight) for text in requirements]
        best = self.least(cases.own * cases.weight[:, None], cases.weight, wanted)
        return self.perfect([]) if best is None else cases.cost(best)
