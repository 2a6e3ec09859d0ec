"""One class for each exact method, all with the interface in `base.py`."""
