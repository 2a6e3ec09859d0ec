"""The value of every feature, against plain Python. Old weights depend on each of them."""

import itertools
from collections import deque

import numpy as np
import pytest
from scipy import ndimage

import gamesenv
from tests.support import random_game


def read(reader, state):
    """The numbers of the position, and a row of numbers for each action."""
    flat = state.observation().reshape(1, -1)
    return reader.of_positions(flat)[0], reader.of_actions(flat)[0].T


def close(found, expected):
    return np.asarray(found, float) == pytest.approx(np.asarray(expected, float), abs=1e-5)


# Disc games. A set of cells is a set of (row, column).

DIRECTIONS = [step for step in itertools.product((-1, 0, 1), repeat=2) if any(step)]


class Board:
    def __init__(self, size):
        self.size = size
        self.cells = list(itertools.product(range(size), repeat=2))
        self.corners = set(itertools.product((0, size - 1), repeat=2))

    def discs(self, state, seat):
        return [{cell for cell in self.cells if plane[cell]} for plane in state.observation(seat)]

    def plane(self, cells):
        return np.array([cell in cells for cell in self.cells], float)

    def enclosed(self, ends, runs, cell):
        found = set()
        for down, right in DIRECTIONS:
            line = [(cell[0] + down * step, cell[1] + right * step) for step in range(1, self.size + 1)]
            run = list(itertools.takewhile(runs.__contains__, line))
            found |= set(run) if line[len(run)] in ends else set()
        return found

    def placements(self, ends, runs):
        return {cell for cell in self.cells if cell not in ends | runs and self.enclosed(ends, runs, cell)}

    def frontier(self, discs, occupied):
        """Those beside an empty cell. One in a side column counts only for the cells above and below it."""
        return discs & {
            (row + down, column + right)
            for row, column in set(self.cells) - occupied
            for down, right in DIRECTIONS
            if not right or 0 < column < self.size - 1
        }

    def odd_cells(self, occupied):
        labels = ndimage.label(1 - self.plane(occupied).reshape(self.size, -1))[0]
        return {cell for cell in self.cells if labels[cell] and np.sum(labels == labels[cell]) % 2}

    def position(self, own, other, occupied):
        empties = self.size**2 - len(occupied)
        stage = [len(occupied) / self.size**2, 4 / (empties + 3), empties % 2]
        counts = [(len(own) - len(other)) / (2 * self.size), 1 / max(len(own), 1), 1 / max(len(other), 1)]
        return [*stage, *counts, len(own & self.corners) / 2, len(other & self.corners) / 2]

    def place(self, cell, occupied):
        gaps = [sorted(abs(np.subtract(cell, corner))) for corner in self.corners - occupied]
        on_edge = bool({0, self.size - 1} & set(cell))
        return [cell in self.corners, [1, 1] in gaps, [0, 1] in gaps, on_edge and cell not in self.corners]

    def mobility(self, replies, own_moves):
        theirs = [len(replies) / self.size, 1 / (1 + len(replies)), bool(replies & self.corners)]
        return [*theirs, len(own_moves) / self.size, bool(own_moves & self.corners)]


def stable_discs(game, state, seat):
    """As the kernel has them: 1 for the seat's, and -1 for the other's."""
    flat = state.observation(seat).reshape(1, -1)
    return game.search_feature_reader.of_positions(flat)[0, 3 * game.size**2 : 4 * game.size**2]


@pytest.mark.parametrize("size", [4, 6, 8])
def test_reversis_stable_discs_are_never_turned(size):
    game, ever_stable = gamesenv.load(f"Reversi-{size}x{size}"), 0
    for seed in range(10):
        states = random_game(game, seed)
        for ply, state in enumerate(states[:-1]):
            stable = stable_discs(game, state, 0)
            for later in states[ply:]:
                own, other = later.observation(0).reshape(2, -1)
                assert np.array_equal((own - other)[stable != 0], stable[stable != 0])
            ever_stable += np.count_nonzero(stable)
    assert ever_stable > 10 * size**2


@pytest.mark.parametrize("size", [4, 6, 8])
def test_reversi(size):
    game, board = gamesenv.load(f"Reversi-{size}x{size}"), Board(size)
    for state in random_game(game, 1)[:-1]:
        own, other = board.discs(state, state.mover)
        occupied, empties = own | other, size**2 - len(own | other)
        odd, other_moves = board.odd_cells(occupied), board.placements(other, own)
        stable = stable_discs(game, state, state.mover)
        position, actions = read(game.feature_reader, state)
        for_search, actions_for_search = read(game.search_feature_reader, state)
        assert close(position, board.position(own, other, occupied))

        expected, expected_for_search = np.zeros_like(actions), np.zeros_like(actions_for_search)
        reply_counts = []
        for cell in board.placements(own, other):
            action = board.cells.index(cell)
            gained = board.enclosed(own, other, cell) | {cell}
            replies = board.placements(other - gained, own | gained)
            own_moves = board.placements(own | gained, other - gained)
            exposed = len(board.frontier(gained, occupied | {cell})) / 4
            now_stable = np.sum(stable_discs(game, state.play(action), state.mover) > 0)
            had_corner, has_corner = bool(own & board.corners), bool((own | gained) & board.corners)
            expected[action] = [
                *board.place(cell, occupied),
                len(gained) / 4,
                1 / (1 + len(other - gained)),
                *board.mobility(replies, own_moves),
                cell in odd,
                exposed,
                has_corner * (now_stable - had_corner * np.sum(stable > 0)) / 4,
            ]
            expected_for_search[action, :7] = [
                2 / (1 + len(replies)),
                len(replies) / size,
                bool(replies & board.corners),
                len(own_moves) / size,
                exposed,
                cell in odd,
                cell in other_moves,
            ]
            reply_counts.append(len(replies))
        expected_for_search[-1, 7:] = len(other_moves) / size, empties / size**2, empties % 2
        assert close(actions, expected)
        assert close(actions_for_search, expected_for_search)

        regions = 2 * board.plane(odd) - (1 - board.plane(occupied))
        planes = [board.plane(other_moves), *expected_for_search[:-1, [0, 2]].T, stable, regions]
        frontier_lead = len(board.frontier(own, occupied)) - len(board.frontier(other, occupied))
        counts = [len(reply_counts), len(other_moves), np.sum(stable > 0) / 2, np.sum(stable < 0) / 2]
        counts += [(len(own) - len(other)) / 2, frontier_lead, empties / size, empties % 2 * size]
        counts += [min([size, *reply_counts])]
        assert close(for_search, np.concatenate([*planes, np.divide(counts, size)]))


@pytest.mark.parametrize("size", [5, 6])
def test_tricolore(size):
    game, board = gamesenv.load(f"Tricolore-{size}x{size}", backs="open"), Board(size)
    for state in (state for seed in range(4) for state in random_game(game, seed)[:-1]):
        own, other, white, *_ = board.discs(state, state.mover)
        occupied = own | other | white
        position, actions = read(game.feature_reader, state)
        assert close(position, board.position(own, other, occupied))

        expected = np.zeros_like(actions)
        for action in set(state.legal_actions()) - {game.num_actions - 1}:
            white_up, index = divmod(action, size**2)
            after = state.play(action)
            mine, theirs, whites, *_ = board.discs(after, state.mover)
            attacks = [(theirs, mine | whites), (whites, mine | theirs)][: game.num_actions // size**2]
            turned = [board.enclosed(*attack, cell) for attack in attacks for cell in board.placements(*attack)]
            expected[action] = [
                *board.place(board.cells[index], occupied),
                (len(mine) - len(own)) / 3,
                (len(other) - len(theirs)) / 3,
                *board.mobility(board.placements(*attacks[0]), board.placements(mine, theirs | whites)),
                board.cells[index] in board.odd_cells(occupied),
                white_up,
                max((len(discs & mine) for discs in turned), default=0) / max(len(mine), 1),
                after.returns[state.mover] > 0,
                after.returns[state.mover] < 0,
            ]
        assert close(actions, expected)


# Quoridor, as the observer sees it. A square is (rank, file), and a wall is (is vertical, rank, file).


class Race:
    def __init__(self, state):
        game, seen = state.game, state.observation()
        players = game.num_players
        self.height, self.width = seen.shape[1:]
        self.pawns = [tuple(np.argwhere(plane)[0].tolist()) for plane in seen[:players]]
        self.walls = set(map(tuple, np.argwhere(seen[players : players + 2]).tolist()))
        self.in_hand = np.round(seen[players + 2 : -1, 0, 0] * game.options["walls"])
        self.clock = seen[-1, 0, 0]
        self.squares = list(itertools.product(range(self.height), range(self.width)))
        self.slots = list(itertools.product((0, 1), range(self.height - 1), range(self.width - 1)))
        starts = [np.argwhere(plane)[0] for plane in game.new().observation()[:players]]
        self.goals = [self._far_side(*start) for start in starts]
        self.rival = 1 + int(np.argmin([self.steps(seat) for seat in range(1, players)]))

    def _far_side(self, rank, file):
        if rank in (0, self.height - 1):
            return [square for square in self.squares if square[0] == self.height - 1 - rank]
        return [square for square in self.squares if square[1] == self.width - 1 - file]

    def beside(self, here, more=()):
        """The squares that are one step away."""
        rank, file = here
        found = []
        for there in [(rank + 1, file), (rank - 1, file), (rank, file + 1), (rank, file - 1)]:
            row, column = min(here, there)
            across = {(1, row, column), (1, row - 1, column)}
            if there[1] == file:
                across = {(0, row, column), (0, row, column - 1)}
            on_board = 0 <= there[0] < self.height and 0 <= there[1] < self.width
            if on_board and across.isdisjoint(self.walls) and across.isdisjoint(more):
                found.append(there)
        return found

    def distances_to(self, squares, more=()):
        found = dict.fromkeys(squares, 0)
        queue = deque(found)
        while queue:
            here = queue.popleft()
            for there in self.beside(here, more):
                if there not in found:
                    found[there] = found[here] + 1
                    queue.append(there)
        return found

    def distances(self, seat, more=()):
        return self.distances_to(self.goals[seat], more)

    def steps(self, seat, more=(), pawn=None):
        return self.distances(seat, more).get(pawn or self.pawns[seat], np.inf)

    def free_slots(self, more=()):
        taken = set()
        for vertical, rank, file in self.walls | set(more):
            taken |= {(vertical, rank + vertical * by, file + (1 - vertical) * by) for by in (-1, 0, 1)}
            taken.add((1 - vertical, rank, file))
        return [slot for slot in self.slots if slot not in taken]

    def best_gain(self, victim, builder, more=(), pawn=None):
        """The most that one more wall lengthens the victim's way beyond the builder's."""

        def lead(walls):
            return self.steps(victim, walls, pawn) - self.steps(builder, walls)

        leads = [lead([*more, slot]) for slot in self.free_slots(more)]
        return max([lead(more), *filter(np.isfinite, leads)]) - lead(more)


def squashed(delay):
    return 2 * delay / (delay + 4)


def touches(wall, square):
    return square[0] - wall[1] in (0, 1) and square[1] - wall[2] in (0, 1)


def posts(wall):
    """The three crossings of grooves that it covers."""
    vertical, rank, file = wall
    return {(rank + vertical * by, file + (1 - vertical) * by) for by in (-1, 0, 1)}


def quoridor_positions(options, seeds):
    game = gamesenv.load("Quoridor-5x5", **options)
    return [state for seed in range(seeds) for state in random_game(game, seed)[:-1][:14]]


BOARDS = pytest.mark.parametrize("options", [{}, {"width": 3, "height": 6}, {"players": 4}], ids=str)


@BOARDS
def test_quoridors_positions(options):
    for state in quoridor_positions(options, seeds=5):
        race = Race(state)
        own, theirs = race.steps(0), race.steps(race.rival)
        walls, their_walls = race.in_hand[[0, race.rival]]
        lead, more_walls = theirs - own + 0.5, walls - their_walls
        expected = [lead / (abs(lead) + 2), lead > 0, own / race.height, theirs / race.height, 1 / own, 1 / theirs]
        expected += [walls / (walls + 3), their_walls / (their_walls + 3), their_walls == 0]
        expected += [more_walls / (abs(more_walls) + 2), lead / 8, race.clock]
        assert close(read(state.game.feature_reader, state)[0], expected)

        expected = []
        for seat in range(state.game.num_players):
            steps, distances = race.steps(seat), race.distances(seat)
            expected += [np.clip(distances.get(square, np.inf) - steps, -3, 3) / 3 for square in race.squares]
            expected += [steps > level for level in range(16)]
            expected += [steps - own + 8 > level for level in range(16)]
        assert close(read(state.game.search_feature_reader, state)[0][: len(expected)], expected)


def steps_against_one_wall(race, seat, other):
    """At each square the rival may place a wall beside the pawn, or wait."""
    after = {slot: race.distances(seat, [slot]) for slot in race.free_slots() if race.steps(other, [slot]) < np.inf}
    steps = dict.fromkeys(race.squares, np.inf) | dict.fromkeys(race.goals[seat], 0)
    for _, square in itertools.product(race.squares, set(race.squares) - set(race.goals[seat])):
        walled = [found[square] for slot, found in after.items() if touches(slot, square) and square in found]
        steps[square] = max([1 + min((steps[there] for there in race.beside(square)), default=np.inf), *walled])
    return steps[race.pawns[seat]]


def late_walls(race, seat, other, square, more):
    """For each step of the first shortest path: its square, the longest delay by a wall across it, and that wall."""
    distances = race.distances(seat, more)
    found = []
    while distances[square]:
        onward = min(there for there in race.beside(square, more) if distances[there] < distances[square])
        delays = {None: 0}
        for slot in race.free_slots(more):
            walls = [*more, slot]
            if onward not in race.beside(square, walls) and race.steps(other, walls) < np.inf:
                delays[slot] = race.distances(seat, walls).get(square, 0) - distances[square]
        worst = max(delays, key=delays.get)
        found.append((square, delays[worst], worst))
        square = onward
    return found


def exposure_of(race, seat, other):
    """A side's nine numbers, and its steps against one wall and against several."""
    hostile_walls = int(race.in_hand.sum() - race.in_hand[seat])
    steps, square = race.steps(seat), race.pawns[seat]
    delays = [delay for _, delay, _ in late_walls(race, seat, other, square, [])] if hostile_walls else [0]
    one = steps_against_one_wall(race, seat, other) if hostile_walls else steps
    several, more = steps, []
    for _ in range(min(hostile_walls, 3)):
        square, delay, wall = max(late_walls(race, seat, other, square, more), key=lambda step: step[1])
        if not delay:
            break
        several += delay
        more.append(wall)
    numbers = [race.in_hand[seat], 6 + race.steps(seat, pawn=race.pawns[other]) - steps]
    numbers += [np.argmax(delays), np.count_nonzero(delays), len(np.trim_zeros(delays, "b"))]
    numbers += [one - steps, several - steps, 6 + one - race.steps(other), 6 + several - race.steps(other)]
    return numbers, np.array([one, several])


@pytest.mark.parametrize("options", [{}, {"width": 3, "height": 9}, {"players": 4}], ids=str)
def test_quoridors_exposure_to_walls(options):
    for state in quoridor_positions(options, seeds=3):
        race = Race(state)
        own, own_steps = exposure_of(race, 0, race.rival)
        theirs, their_steps = exposure_of(race, race.rival, 0)
        gap = race.distances_to([race.pawns[0]]).get(race.pawns[race.rival], np.inf)
        counts = [*own, *theirs, 6 + race.in_hand[0] - race.in_hand[race.rival], gap, *(6 + their_steps - own_steps)]
        found = read(state.game.search_feature_reader, state)[0][-22 * 12 :]
        assert close(found, (np.array(counts)[:, None] > np.arange(12)).ravel())


@pytest.mark.filterwarnings("ignore:invalid value")
@BOARDS
def test_quoridors_actions(options):
    for state in quoridor_positions(options, seeds=2):
        race, (_, actions) = Race(state), read(state.game.feature_reader, state)
        rival, pawn = race.rival, race.pawns[0]
        assert close(read(state.game.search_feature_reader, state)[1], actions[:, :9])
        for action in state.legal_actions():
            if action < len(race.squares):
                square = race.squares[action]
                progress = race.steps(0) - race.steps(0, pawn=square)
                threat = squashed(race.best_gain(0, rival, pawn=square)) if race.in_hand[rival] else 0
                assert close(actions[action, :11], [max(progress, 0), *[0] * 9, progress < 0])
                assert close(actions[action, 12:], [threat, 0])
                after = state.play(action)
                if len(race.pawns) == 2 and not after.done:
                    then = Race(after)
                    steps = [then.squares[each] for each in after.legal_actions() if each < len(then.squares)]
                    assert actions[action, 11] == any(then.steps(0) - then.steps(0, pawn=to) > 1 for to in steps)
            elif action < state.game.num_actions - 1:
                wall = race.slots[action - len(race.squares)]
                own, theirs = (race.steps(seat, [wall]) - race.steps(seat) for seat in (0, rival))
                inner = {post for post in posts(wall) if (0, *post) in race.slots}
                expected = [0, theirs > 0, squashed(theirs), squashed(own)]
                expected += [squashed(max(theirs - own, 0)), squashed(max(own - theirs, 0))]
                expected += [any(inner & posts(other) for other in race.walls)]
                expected += [touches(wall, pawn), touches(wall, race.pawns[rival]), 1, 0, 0]
                assert close(actions[action, :12], expected)

                gains_much = squashed(max(theirs - own, 0)) > 0.5
                searched = race.in_hand[0] > 1 and (gains_much or touches(wall, race.pawns[rival]))
                assert close(actions[action, 13], squashed(race.best_gain(rival, 0, [wall])) if searched else 0)
                if race.in_hand[rival]:  # The threat is searched anew only after some walls.
                    threats = [race.best_gain(0, rival, [wall])] + ([] if gains_much else [race.best_gain(0, rival)])
                    assert any(close(actions[action, 12], squashed(threat)) for threat in threats)
