"""Carries a command's stdin and stdout over a slow, long link. It is ssh's ProxyCommand.

shaper.py BYTES_PER_SECOND ONE_WAY_SECONDS COMMAND...
"""

import os
import queue
import subprocess
import sys
import threading
import time

PACKET = 1400
# What may wait for the link in each direction, as in a socket's buffer and a modem's queue.
QUEUED_BYTES = 256 << 10


def carry(source: int, sink: int, rate: float, delay: float) -> None:
    packets: queue.Queue[tuple[float, bytes]] = queue.Queue()

    def deliver() -> None:
        while True:
            due, packet = packets.get()
            time.sleep(max(0, due - time.monotonic()))
            if not packet:
                os._exit(0)
            os.write(sink, packet)

    threading.Thread(target=deliver).start()
    free_at, packet = 0.0, b"."
    while packet:
        packet = os.read(source, PACKET)
        now = time.monotonic()
        free_at = max(free_at, now) + len(packet) / rate
        packets.put((free_at + delay, packet))
        time.sleep(max(0, free_at - now - QUEUED_BYTES / rate))


def main() -> None:
    rate, delay = map(float, sys.argv[1:3])
    far = subprocess.Popen(sys.argv[3:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert far.stdin and far.stdout
    threading.Thread(target=carry, args=(far.stdout.fileno(), 1, rate, delay)).start()
    carry(0, far.stdin.fileno(), rate, delay)


if __name__ == "__main__":
    main()
