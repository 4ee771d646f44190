import os
import subprocess
import sys
from tempfile import TemporaryDirectory

from harness.support import ROOT


def test_the_demo_resolves_and_leaves_nothing(host):
    with TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)  # under root, the server runs as another user
        # Were PGOPTIONS obeyed, the demo could write nothing.
        environment = {**os.environ, "PYTHONPATH": ROOT / "test", "TMPDIR": directory,
                       "PGOPTIONS": "-c default_transaction_read_only=on"}
        demo = subprocess.run([sys.executable, ROOT / "examples/demo.py", "order", host],
                              env=environment, capture_output=True, text=True)
        assert demo.returncode == 0, demo.stdout + demo.stderr
        assert demo.stdout.splitlines()[-1] == "Status: resolved"
        assert "59.97" in demo.stdout
        assert os.listdir(directory) == []
