"""Trains on a real cluster of two nodes, and kills one on the way. Run through tests/isolated.sh."""

import os
import subprocess
import sys
import time
from pathlib import Path

from ray.cluster_utils import Cluster

from gamesenv_train.training import metrics

assert os.environ.get("GAMESENV_ISOLATED"), "start this through tests/isolated.sh"
cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 1, "include_dashboard": False})
second = cluster.add_node(num_cpus=1)
cluster.wait_for_nodes()
command = [sys.executable, "-m", "gamesenv_train", "train", "alphazero", *sys.argv[1:], "--out", "run"]
with subprocess.Popen([*command, "--ray", cluster.address], stderr=subprocess.STDOUT) as trainer:
    while trainer.poll() is None and len(metrics.read(Path("run"))) < 4:
        time.sleep(0.2)
    cluster.remove_node(second, allow_graceful=False)
    print("killed a node at", metrics.last(Path("run"))["steps"], "steps", flush=True)
cluster.shutdown()
sys.exit(trainer.returncode)
