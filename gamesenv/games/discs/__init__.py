"""Games in which a placed disc turns the runs that it encloses."""
