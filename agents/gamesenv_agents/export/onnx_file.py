"""Writes an ONNX model, with a description of its inputs and outputs in its metadata."""

import json
import logging
import warnings
from importlib.util import find_spec
from typing import Any

import torch

import gamesenv
from gamesenv import Game, GamesenvError, Player
from gamesenv_agents.export.networks import Exported, exported

METADATA_KEY = "gamesenv"
"""The key in the model's metadata under which the description is stored as JSON."""
FORMAT = 1
"""The version of that description's format."""
OPSET = 18
"""The ONNX operator set of every exported file. Torch's default differs between its versions."""
_EXAMPLES = 3


def _example_inputs(game: Game, network: Exported) -> dict[str, torch.Tensor]:
    observations, masks = game.simulator.observe(game.stack([game.new(seed) for seed in range(_EXAMPLES)]))
    observations = observations.reshape(-1, *game.observation_shape)
    features = gamesenv.features(game, observations, for_search=network.for_search)
    arrays = {"observation": observations, "action_mask": masks} | {
        name: features[name] for name in network.feature_inputs
    }
    return {name: torch.tensor(array, dtype=torch.float32) for name, array in arrays.items()}


def _description(game: Game, network: Exported, inputs: dict[str, torch.Tensor]) -> dict[str, Any]:
    loaded = f"gamesenv.load({', '.join([repr(game.id), *(f'{k}={v!r}' for k, v in game.changed_options.items())])})"
    call = f"gamesenv.features({loaded}, observation, for_search={network.for_search})"
    meanings = {"observation": "The mover's, as the environment gives it.", "action_mask": "1 for each legal action."}
    meanings |= {
        name: f"The game's features, version {game.features.version}: {call}[{name!r}]"
        for name in network.feature_inputs
    }
    return {
        "format": FORMAT,
        "game": game.id,
        "options": dict(game.options),
        "inputs": {
            name: {"type": "float32", "shape": ["n", *tensor.shape[1:]], "meaning": meanings[name]}
            for name, tensor in inputs.items()
        },
        "outputs": network.outputs,
        "observation": dict(game.describe_observation()),
        "moves": [list(moves) for moves in game.moves],
    }


def as_onnx(player: Player, game: Game) -> tuple[bytes, dict[str, Any]]:
    """Return the content of an ONNX file for a player's network, and the description that its metadata holds.

    Args:
        player: An AlphaZero or DQN player. Its network is modified, so do not use it afterwards.
        game: The game that the network was trained on.

    Raises:
        GamesenvError: If the `onnx` extra is missing, or the player has no network that can be exported.
    """
    if not find_spec("onnxscript"):
        raise GamesenvError("Exporting needs the 'onnx' extra: pip install \".[onnx]\" in a clone.")
    network = exported(player)
    inputs = _example_inputs(game, network)
    batch = {name: {0: torch.export.Dim.DYNAMIC} for name in inputs}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It would list the operators of packages that are absent.
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore", FutureWarning)
        try:
            program = torch.onnx.export(
                network,
                kwargs={"inputs": inputs},
                input_names=list(inputs),
                output_names=list(network.outputs),
                dynamic_shapes={"inputs": batch},
                opset_version=OPSET,
                dynamo=True,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            raise GamesenvError(f"Torch cannot express this network in ONNX: {str(error.__cause__)[:300]}") from None
    assert program is not None
    description = _description(game, network, inputs)
    model = program.model_proto
    for node in model.graph.node:  # Their stack traces hold paths of the user's machine.
        del node.metadata_props[:]
    model.metadata_props.add(key=METADATA_KEY, value=json.dumps(description))
    return model.SerializeToString(), description
