"""Plays a sample game, and renders a game as an animated GIF."""

import io
from collections.abc import Mapping, Sequence

import numpy as np

import gamesenv
from gamesenv import Game, Player, State
from gamesenv.arena.matches import play_games
from gamesenv.core.drawing import shapes

MOST_FRAMES = 400
_PLY_MS = 600
_REMARK_MS = 2400
_END_MS = 3000
_CAPTION = 40


def sample_game(game: Game, seating: Sequence[Player], seed: int) -> list[State]:
    """Play one game with a player for each seat, and return all its states from the start to the end."""
    states = [game.new(seed)]
    for move in play_games(states, [seating], np.random.default_rng(seed))[0].state.history:
        states.append(states[-1].play(move))
    return states


def gif(states: Sequence[State], remarks: Mapping[int, str] | None = None) -> bytes:
    """Return a GIF with a captioned frame for each state, or for the last `MOST_FRAMES` states of a long game.

    Args:
        states: The states of one game, from its start.
        remarks: Comments on mistakes, keyed by ply. Such a frame shows its comment and stays longer.
    """
    from PIL import Image, ImageDraw, ImageFont

    frames = []
    durations = []
    font = ImageFont.load_default(18)
    for ply in range(max(len(states) - MOST_FRAMES, 0), len(states)):
        board = Image.fromarray(gamesenv.picture(states[ply]))
        remark = (remarks or {}).get(ply)
        frame = Image.new("RGB", (board.width, board.height + _CAPTION), shapes.PAPER)
        frame.paste(board)
        caption = f"{ply}. {states[ply].history[-1]}" if ply else "Start"
        if remark:
            caption += f"? {remark}"
        colour = shapes.SEAT_COLOURS[0] if remark else shapes.FADED
        ImageDraw.Draw(frame).text((board.width / 2, board.height + _CAPTION / 3), caption, colour, font, anchor="mm")
        frames.append(frame.quantize(64, Image.Quantize.FASTOCTREE))
        durations.append(_REMARK_MS if remark else _PLY_MS)
    content = io.BytesIO()
    frames[0].save(content, "GIF", save_all=True, append_images=frames[1:], duration=[*durations[:-1], _END_MS], loop=0)
    return content.getvalue()
