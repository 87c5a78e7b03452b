"""A private Slurm of one node on loopback, with its own munge, ports and state."""

import contextlib
import getpass
import ipaddress
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from unittest import mock

CONFIGURATION = """\
ClusterName=test
SlurmctldHost={host}({address})
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={directory}/munge.socket
StateSaveLocation={directory}/state
SlurmdSpoolDir={directory}/spool
SlurmctldPidFile={directory}/slurmctld.pid
SlurmdPidFile={directory}/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc={directory}/finished
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MaxArraySize=4
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
SlurmdParameters=config_overrides
NodeName={host} NodeAddr={address} CPUs=4
PartitionName=short Nodes={host} Default=YES State=UP
"""


def find_free_ports(address):
    with (
        socket.create_server((address, 0)) as first_socket,
        socket.create_server((address, 0)) as second_socket,
    ):
        return first_socket.getsockname()[1], second_socket.getsockname()[1]


def run_command(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=30).stdout.strip()


@contextlib.contextmanager
def start_private_slurm():
    """Starts the cluster, sets SLURM_CONF, and yields the path of the job completion log."""
    # With NoInAddrAny the daemons listen on the address of the host's name.
    address = socket.gethostbyname(socket.gethostname())
    if not ipaddress.ip_address(address).is_loopback:
        raise RuntimeError(f"this host's name must resolve to a loopback address, not {address}")
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        log = stack.enter_context((directory / "log").open("w"))

        def start_daemon(*command):
            daemon = subprocess.Popen(command, stdout=log, stderr=log)
            stack.callback(daemon.wait, 20)
            stack.callback(daemon.terminate)

        def wait_until(is_ready):
            deadline = time.monotonic() + 30
            while not is_ready():
                if time.monotonic() > deadline:
                    raise RuntimeError(f"Slurm timed out:\n{(directory / 'log').read_text()}")
                time.sleep(0.2)

        settings = CONFIGURATION.format(
            host=socket.gethostname().split(".")[0],
            address=address,
            ports=find_free_ports(address),
            user=getpass.getuser(),
            directory=directory,
        )
        (directory / "slurm.conf").write_text(settings)
        for name in ("state", "spool"):
            (directory / name).mkdir()
        (directory / "munge.key").touch(0o600)
        (directory / "munge.key").write_bytes(os.urandom(128))
        stack.enter_context(mock.patch.dict(os.environ, SLURM_CONF=str(directory / "slurm.conf")))

        files = (f"--{kind}-file={directory}/munge.{kind}" for kind in ("key", "pid", "seed"))
        # --force accepts a socket in a directory that only this user can enter.
        start_daemon(
            "munged", "--foreground", "--force", f"--socket={directory}/munge.socket", *files
        )
        wait_until((directory / "munge.socket").exists)
        start_daemon("slurmctld", "-D")
        start_daemon("slurmd", "-D")
        wait_until(lambda: run_command("sinfo", "--noheader", "--format=%t") == "idle")
        stack.callback(wait_until, lambda: not run_command("squeue", "--noheader"))
        stack.callback(run_command, "scancel", "--partition=short")
        yield directory / "finished"
