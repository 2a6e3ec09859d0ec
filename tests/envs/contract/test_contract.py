"""What every id promises, in all its environments."""

import gymnasium as gym
import pytest
from gymnasium.utils import env_checker
from pettingzoo import test as zoo_checks
from stable_baselines3.common import env_checker as sb3_checker

import gamesenv
from gamesenv.envs import contract
from gamesenv.envs.base import METADATA
from gamesenv.envs.contract.support import aec
from tests import transcripts
from tests.support import IDS, every_id

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@every_id
@pytest.mark.parametrize("check", contract.all_checks(), ids=lambda check: check.__name__)
def test_the_contract_holds(env_id, check):
    assert check(gamesenv.load(env_id)) is None


@every_id
def test_the_checkers_pass_with_rendering_and_so_does_sb3s(env_id, monkeypatch):
    pytest.importorskip("pygame")
    monkeypatch.setitem(METADATA, "render_fps", 1000)
    env_checker.check_env(gym.make(env_id))
    sb3_checker.check_env(gym.make(env_id, render_mode="rgb_array"), skip_render_check=False)
    zoo_checks.render_test(lambda **keywords: aec(gamesenv.load(env_id), **keywords))


@every_id
def test_a_stored_transcript_pins_the_version(env_id):
    entries = [entry for entry in transcripts.stored() if entry["id"] == env_id]
    assert entries
    for entry in entries:
        now = transcripts.transcribe(env_id, entry["options"], entry["actions"])
        assert now == {"moves": entry["moves"], "digest": entry["digest"]}


def test_metadata_is_each_instances_own():
    for make in (gym.make, gym.make_vec, lambda env_id: aec(gamesenv.load(env_id))):
        make(IDS[0]).metadata["render_modes"].clear()
        assert make(IDS[0]).metadata["render_modes"] == ["ansi", "rgb_array", "human"]
