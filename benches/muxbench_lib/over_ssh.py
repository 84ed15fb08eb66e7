"""A client behind the real ssh and sshd, on a link of 1 Mbit/s with a 100 ms round trip."""

import shlex
import shutil
import statistics
import sys
from pathlib import Path

from . import workloads
from .contestants import Contestant
from .measures import INTERRUPTIBLE, LINK_BYTES_PER_SECOND, QUIET_TTY, Metrics, Scale, Trial, open_session, start_flood
from .rig import Command, Rig, require
from .workloads import DONE, KEYS

ROUND_TRIP = 0.1
ECHOES = 20


def _through_ssh(rig: Rig, command: Command) -> Command:
    """sshd runs on the link's own pipes, so nothing listens on a network."""
    ssh, sshd = shutil.which("ssh"), shutil.which("sshd", path="/usr/sbin:/sbin")
    require(ssh and sshd, "ssh and sshd are not installed")
    key = rig.dir / "key"
    rig.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", str(key))
    settings = f"HostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nUsePAM no\nPermitUserRC no\n"
    config = rig.write("sshd_config", f"{settings}SetEnv HOME={rig.env['HOME']}\n")
    shaper = [sys.executable, str(Path(__file__).with_name("shaper.py")), str(LINK_BYTES_PER_SECOND)]
    proxy = shlex.join([*shaper, str(ROUND_TRIP / 2), str(sshd), "-i", "-f", config])
    options = [f"ProxyCommand={proxy}", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null", "LogLevel=error"]
    far = shlex.join(["exec", "env", "-i", *(f"{name}={value}" for name, value in rig.env.items()), *command])
    return [str(ssh), "-t", "-F", "/dev/null", "-i", str(key), *(f"-o{option}" for option in options), "far", far]


def flood_and_echo(mux: Contestant, scale: Scale) -> Metrics:
    rig = mux.rig
    rig.write("stream", workloads.stream())
    mux.carry = lambda command: _through_ssh(rig, command)
    terminal = open_session(mux, scale, [[rig.pane(f"{QUIET_TTY}; {INTERRUPTIBLE}".replace(" >/dev/null", ""))]])
    start_flood(rig, scale)
    rig.pump(scale.seconds)
    terminal.watch(DONE)
    sent = terminal.send("\x03")
    prompt = rig.arrival(terminal, DONE, "prompt after Ctrl-C", scale.patience) - sent
    rig.pump(1)
    echoes = []
    for key in KEYS[:ECHOES]:
        terminal.watch(key)
        sent = terminal.send(key)
        echoes.append(rig.arrival(terminal, key, "echo", scale.patience) - sent)
    return {"Ctrl-C to prompt (ms)": prompt * 1e3, "echo p50 (ms)": statistics.median(echoes) * 1e3}


MEASURES = {"ssh": [Trial("link", flood_and_echo, True, ("orca", "tmux"))]}
