"""Games in each format that we read, written here without our own code."""

import csv
import io
import struct


def turns(states):
    return [(state.mover, move) for state, move in zip(states, states[-1].history, strict=False)]


def placed(states):
    return [move for move in states[-1].history if move != "pass"]


def as_wthor(games):
    header = struct.pack("<4BI2H4B", 20, 26, 1, 2, len(games), 0, 2026, 8, 0, 22, 0)
    codes = [bytes(10 * int(move[1]) + ord(move[0]) - 96 for move in placed(states)) for states in games]
    return header + b"".join(struct.pack("<3H2B60s", 1, 2, 3, 32, 32, each) for each in codes)


def as_sgf(games):
    def node(seat, move):
        return f";{'BW'[seat]}[{'' if move == 'pass' else move[0] + chr(96 + int(move[1]))}]C[a \\] and a (;]"

    return "\n".join(f"(;FF[4]GM[2]SZ[8]PB[A]\n{''.join(node(*turn) for turn in turns(each))})" for each in games)


def as_ggf(games):
    def moves(states):
        return "".join(f"{'BW'[seat]}[{'PA' if move == 'pass' else move.upper()}//0.1]" for seat, move in turns(states))

    return "\n".join(f"(;GM[Othello]PB[a]PW[b]TY[8]{moves(states)};)" for states in games)


def as_pgn(games):
    def movetext(moves):
        rounds = [" ".join(moves[index : index + 2]) for index in range(0, len(moves), 2)]
        return "\n".join(f"{number}. {text} ; a1 is bad" for number, text in enumerate(rounds, start=1))

    return "\n".join(f'[Event "The "Open" cup"]\n[Black "A"]\n\n{movetext(placed(each))}\n' for each in games)


def as_signed(games):
    return "\n".join("".join("+-"[seat] + move for seat, move in turns(each) if move != "pass") for each in games)


def as_table(delimiter, quoting=csv.QUOTE_MINIMAL):
    def write(games):
        file = io.StringIO()
        writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
        writer.writerows([["Club games, 2026"], [], ["id", "black", "moves", "score"]])
        writer.writerows([number, "Müller, J.", " ".join(placed(each)), -12] for number, each in enumerate(games))
        return file.getvalue()

    return write


def rounds(moves):
    return "\n".join(f"{index // 2 + 1}. {' '.join(moves[index : index + 2])}" for index in range(0, len(moves), 2))


def as_rows(head, row):
    def write(games):
        moves = ["".join(placed(each)) for each in games]
        return head + "\n".join(row.format(number=n, moves=m, opening=m[:6]) for n, m in enumerate(moves))

    return write


WRITERS = {
    "wthor": as_wthor,
    "sgf": as_sgf,
    "ggf": as_ggf,
    "pgn": as_pgn,
    "signed": as_signed,
    "compact": lambda games: "\n".join("".join(placed(each)).upper() for each in games),
    "csv": as_table(","),
    "csv with semicolons": as_table(";", csv.QUOTE_ALL),
    "tsv": as_table("\t"),
    "numbered list": lambda games: "\n".join(f"{n}. {' '.join(placed(each))}" for n, each in enumerate(games, start=1)),
    "numbered rounds": lambda games: "\n".join(f"{rounds(placed(each))}\n" for each in games),
    "pgn on one line": lambda games: "\n".join(
        f'[Event "A"] [Round "1"] {" ".join(placed(each))} {{ end }}' for each in games
    ),
    "pgn with comments": lambda games: "\n".join(
        f'[Event "A"]\n{{ two\nlines }} {rounds(placed(each))} *\n' for each in games
    ),
    "dates first": as_rows("Club games, 2026\n", "03.01.2026,#{number},{moves}"),
    "times first": as_rows("time;moves\n", "12:30;{moves}"),
    "hashes first": as_rows("#,line\n", "#{number},{moves}"),
    "openings beside": as_rows("opening,line\n", "{opening},{moves}"),
    "quoted lines": as_rows("note,moves\n", '"two\nlines",{moves}'),
}
