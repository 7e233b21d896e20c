"""A real Slurm cluster of one node, on loopback."""

import getpass
import os
import socket
import subprocess
from contextlib import contextmanager

from support.ports import free_port
from support.requirements import find_server
from support.waiting import until

_SETTINGS = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={controller_port}
SlurmdPort={node_port}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/none
CredType=cred/none
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,sched_min_interval=0
SlurmdParameters=config_overrides
ReturnToService=2
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/node.pid
SlurmctldLogFile={folder}/controller.log
SlurmdLogFile={folder}/node.log
NodeName=node NodeHostname={host} NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=node Default=YES State=UP
"""


class Slurm:
    """Runs Slurm's commands against the cluster that this settings file describes."""

    def __init__(self, settings):
        self.env = {"PATH": "/usr/bin:/bin", "SLURM_CONF": str(settings)}

    def run(self, *args):
        return subprocess.run(args, env=self.env, capture_output=True, text=True).stdout

    def jobs(self, states="all"):
        """Return the ids of the jobs in these states."""
        return self.run("squeue", "--noheader", f"--states={states}", "--format=%i").split()

    def set_queue(self, state):
        """Set the queue UP or DOWN. While it is down, jobs wait."""
        self.run("scontrol", "update", "PartitionName=all", f"State={state}")


@contextmanager
def cluster(folder):
    """Run a cluster that keeps its files in `folder`, and yield its `Slurm`."""
    slurmctld = find_server("slurmctld", "/usr/sbin:/usr/local/sbin")
    slurmd = find_server("slurmd", "/usr/sbin:/usr/local/sbin")
    find_server("srun")
    (folder / "spool").mkdir()
    settings = folder / "slurm.conf"
    settings.write_text(
        _SETTINGS.format(
            host=socket.gethostname().partition(".")[0],
            controller_port=free_port(),
            node_port=free_port(),
            user=getpass.getuser(),
            folder=folder,
        )
    )
    slurm = Slurm(settings)
    daemons = [
        subprocess.Popen(command, env=slurm.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for command in ([slurmctld, "-D"], [slurmd, "-D", "-N", "node"])
    ]
    try:
        until(
            lambda: "idle" in slurm.run("sinfo"),
            lambda: "".join(log.read_text() for log in folder.glob("*.log")),
        )
        yield slurm
    finally:
        slurm.run("scancel", "--signal=KILL", f"--user={os.getuid()}")
        for daemon in daemons:
            daemon.kill()
            daemon.wait()
