"""Runs commands in a network namespace that has only loopback.

torchrun and gloo look up the host's name and listen on every interface, so tests of ranks run in there.
So do those of trackers, whose telemetry is turned off as well.
"""

import functools
import subprocess

# In its own UTS namespace the host is called localhost, which resolves to loopback without a DNS query.
_SET_UP = """
(PATH=$PATH:/usr/sbin:/sbin; hostname localhost && ip link set lo up) || exit
export GLOO_SOCKET_IFNAME=lo
export DO_NOT_TRACK=1 HF_HUB_OFFLINE=1 MLFLOW_DISABLE_TELEMETRY=true WANDB_ERROR_REPORTING=false WANDB_MODE=offline
exec "$@"
"""
_PREFIX = ("unshare", "--user", "--map-root-user", "--net", "--uts", "sh", "-c", _SET_UP, "sh")


def loopback_only(require):
    """A prefix for a command, which keeps its process id: `project.call(*loopback_only(require), ...)`.

    Each use makes a new namespace, so fixed ports are free, and peers must be started by one command.
    """
    obstacle = _obstacle()
    require(obstacle is None, f"a network namespace can't be made here: {obstacle}")
    return _PREFIX


@functools.cache
def _obstacle():
    try:
        result = subprocess.run([*_PREFIX, "true"], capture_output=True, text=True, timeout=60)
    except FileNotFoundError:
        return "there is no unshare on PATH"
    return result.stderr.strip() if result.returncode else None
