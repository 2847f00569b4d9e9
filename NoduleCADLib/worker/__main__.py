"""The worker's loop."""

import os
import queue
import shutil
import sys
import threading
import traceback
from pathlib import Path
from typing import BinaryIO

from ..errors import MissingExtraError, NoduleCADError
from ..settings import use_huge_pages


def _claim_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keep both streams from libraries: they print, and on Windows they hang on an input in use."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


def _listen(requests: BinaryIO, lines: "queue.SimpleQueue[bytes]", folder: Path) -> None:
    """End the process as soon as the input closes, even mid-run.

    That is how a cancel reaches through a launcher such as PythonSlicer, and how a crash of the caller
    leaves nothing behind.
    """
    for line in requests:
        lines.put(line)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(0)


def main(folder: Path) -> None:
    use_huge_pages()
    requests, replies = _claim_streams()
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, lines, folder), daemon=True).start()

    from .protocol import Message, decode, describe_os_error, encode
    from .service import Service

    def send(message: Message) -> None:
        replies.write(encode(message))
        replies.flush()

    service = Service(folder, progress=lambda stage, share: send({"progress": [stage, float(share)]}))
    while True:
        try:
            request = decode(lines.get()) or {}
            send({"value": getattr(service, request["call"])(**request["arguments"])})
        except MissingExtraError as error:
            send({"error": str(error), "lacks_extra": True})
        except NoduleCADError as error:
            send({"error": str(error)})
        except MemoryError:
            send({"error": "There is not enough memory for this scan."})
        except OSError as error:
            send({"error": describe_os_error(error)})
        except Exception as error:
            # The caller logs this stream, so it gets the place and not the text, which may quote the data.
            traceback.print_tb(error.__traceback__)
            send({"error": f"The engine failed ({type(error).__name__}: {error})"})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
