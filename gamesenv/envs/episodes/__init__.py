"""The rules of an episode, for every environment: seats, openings, replies, illegal actions, truncation, resets."""
