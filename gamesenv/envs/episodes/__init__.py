"""The episode logic that all environments share: seats, openings, replies, illegal actions, truncation and resets."""
