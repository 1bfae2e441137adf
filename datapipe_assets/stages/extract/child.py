"""The process in which parsers run. It imports little, so that it starts, and starts again, in milliseconds."""

import contextlib
import pickle
import resource
import signal
import socket
import sys

from datapipe_assets.stages.extract.fates import MAX_PARSER_MEMORY, Refused


def serve(connection: socket.socket) -> None:
    """Answers each list of calls with their results. Any other fault than a refusal ends the process."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError):  # macOS has no such limit, and a lower one may be in force.
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_PARSER_MEMORY, MAX_PARSER_MEMORY))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    stream = connection.makefile("rwb")
    answer: object = "ready"
    while True:
        pickle.dump(answer, stream)
        stream.flush()
        try:
            function, calls, cpu_seconds = pickle.load(stream)
            answer = results = []
            for arguments in calls:
                signal.setitimer(signal.ITIMER_PROF, cpu_seconds)  # The kernel ends us, even inside C code.
                try:
                    results.append(function(*arguments))
                except Refused as refusal:
                    results.append(Refused(refusal.fate))  # A new one, since a traceback would hold on to the page.
            signal.setitimer(signal.ITIMER_PROF, 0)
        except ImportError as error:  # The installation's fault, not a page's.
            answer = error


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])))
