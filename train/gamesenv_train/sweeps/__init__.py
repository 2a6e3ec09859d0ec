"""Sweeps, which train several arms of settings with several seeds each."""
