"""A real Slurm cluster of one node, on loopback."""

import getpass
import os
import socket
import subprocess
from contextlib import contextmanager

from support.hosts import free_port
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
    def __init__(self, settings):
        self.env = {"PATH": "/usr/bin:/bin", "SLURM_CONF": str(settings)}

    def run(self, *args):
        return subprocess.run(args, env=self.env, capture_output=True, text=True).stdout

    def jobs(self, states="all"):
        """Their ids."""
        return self.run("squeue", "--noheader", f"--states={states}", "--format=%i").split()

    def set_queue(self, state):
        """While it is DOWN, jobs wait."""
        self.run("scontrol", "update", "PartitionName=all", f"State={state}")


@contextmanager
def cluster(folder):
    programs = [find_server(name, "/usr/sbin:/usr/local/sbin") for name in ("slurmctld", "slurmd")]
    find_server("srun")
    (folder / "spool").mkdir()
    (settings := folder / "slurm.conf").write_text(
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
        subprocess.Popen(
            [program, "-D", *flags], env=slurm.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        for program, flags in zip(programs, [[], ["-N", "node"]], strict=True)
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
