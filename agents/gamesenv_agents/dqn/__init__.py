"""DQN with action masks, on Stable-Baselines3."""
