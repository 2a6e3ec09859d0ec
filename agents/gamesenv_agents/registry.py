"""The agents, by the name that a run's config gives them. Each is imported only when it is needed."""

from importlib import import_module

from gamesenv_agents.agent import Agent

CLASSES = {
    "dqn": "dqn.model.MaskedDQN",
    "dqn-duel": "dqn.duel.Duel",
    "alphazero": "alphazero.agent.AlphaZero",
    "genetic": "genetic.agent.Genetic",
}


def agent_class(name: str) -> type[Agent]:
    module, _, class_name = CLASSES[name].rpartition(".")
    found: type[Agent] = getattr(import_module(f"gamesenv_agents.{module}"), class_name)
    return found
