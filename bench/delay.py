"""A TCP proxy on loopback that adds the round trip of a real network. It is no benchmark by itself."""

import asyncio
import contextlib
import threading
import time
from pathlib import Path
from urllib.parse import urlsplit

import yaml

ROUND_TRIP = 0.020


async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Delays each piece from when it came, so that the delay does not limit the rate."""
    pieces: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue()

    async def receive() -> None:
        with contextlib.suppress(OSError):
            while data := await reader.read(1 << 20):
                pieces.put_nowait((time.monotonic() + ROUND_TRIP / 2, data))
        pieces.put_nowait((0, b""))

    receiving = asyncio.create_task(receive())
    while (piece := await pieces.get())[1] and not writer.is_closing():
        await asyncio.sleep(piece[0] - time.monotonic())
        writer.write(piece[1])
    writer.close()
    await receiving


def delayed_kubeconfig(kubeconfig: Path) -> Path:
    """Starts a proxy to the kubeconfig's server, for as long as this process runs. Returns a kubeconfig for it."""
    config = yaml.safe_load(kubeconfig.read_text())
    cluster = config["clusters"][0]["cluster"]
    target = urlsplit(cluster["server"])

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # The handshake that a real connection needs first.
        await asyncio.sleep(ROUND_TRIP)
        server_reader, server_writer = await asyncio.open_connection(target.hostname, target.port)
        await asyncio.gather(carry(reader, server_writer), carry(server_reader, writer))

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(serve, "127.0.0.1", 0))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    cluster["server"] = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}"
    delayed = kubeconfig.with_name("delayed-kubeconfig")
    delayed.write_text(yaml.safe_dump(config))
    return delayed
