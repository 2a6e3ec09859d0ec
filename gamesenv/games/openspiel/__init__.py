"""An adapter that turns OpenSpiel's turn-based games of perfect information into a `Game`.

OpenSpiel is optional, so these modules import it only when one of its games is asked for.
"""
