"""Many games in arrays, stepped by compiled code: the environment behind `gym.make_vec`."""
