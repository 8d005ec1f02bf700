"""Many conversations on two worker processes, one of which is killed."""

import asyncio
import json
import subprocess
import sys
import urllib.request
from contextlib import ExitStack, contextmanager
from pathlib import Path

from temporal_support import (
    INTERRUPTED,
    Cluster,
    calls,
    connect,
    in_loop,
    results,
    scripted_server,
    until,
)

from toolturn import check

SCRIPT = [
    calls("charge", "charge", step=1),
    calls("charge", step=2),
    calls("charge", step=3),
    "Done.",
]
CONVERSATIONS = 100


@contextmanager
def worker(*arguments):
    command = [sys.executable, Path(__file__).with_name("temporal_worker.py"), *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process
        finally:
            process.kill()


def requests_to(url):
    with urllib.request.urlopen(f"{url}/requests") as response:
        return [json.loads(request["body"]) for request in json.load(response)]


@in_loop
async def test_100_conversations_survive_a_killed_worker(address, tmp_path):
    def ledger(name):
        """The conversation, call id and step of each call that this worker has started."""
        return [tuple(line.split()) for line in (tmp_path / name).read_text().split("\n")[:-1]]

    def at_the_gate(name):
        return [number for number, _, step in ledger(name) if step == "2"]

    cluster = Cluster(await connect(address))
    conversations = [cluster.conversation() for _ in range(CONVERSATIONS)]
    with ExitStack() as stack:
        url = stack.enter_context(scripted_server(tmp_path, SCRIPT, stateless=True))
        workers = {}
        for name in "victim", "survivor":
            (tmp_path / name).touch()
            workers[name] = stack.enter_context(worker(address, cluster.queue, url, tmp_path, name))

        runs = asyncio.gather(*(c.run(f"#{n}", context=n) for n, c in enumerate(conversations)))
        # No conversation can pass the gate, so all are under way at the kill.
        await until(
            lambda: (
                len({line[0] for name in workers for line in ledger(name)}) == CONVERSATIONS
                and at_the_gate("victim")
            )
        )
        workers["victim"].kill()
        workers["victim"].wait()
        (tmp_path / "gate").touch()
        assert [result.text for result in await runs] == ["Done."] * CONVERSATIONS
        histories = await asyncio.gather(*(c.messages() for c in conversations))
        requests = requests_to(url)

    assert len(requests) >= len(SCRIPT) * CONVERSATIONS
    assert all(check(request["messages"]) == [] for request in requests)
    started = ledger("victim") + ledger("survivor")
    assert len(started) == len(set(started)), "a call ran twice"

    outcomes = [results(messages) for messages in histories]
    interrupted = [o for outcome in outcomes for o in outcome if o != "charged"]
    assert all(INTERRUPTED in outcome for outcome in interrupted)
    assert all(INTERRUPTED in outcomes[int(number)][2] for number in at_the_gate("victim"))
    for number, outcome in enumerate(outcomes):
        ran = sum(line[0] == str(number) for line in started)
        assert outcome.count("charged") <= ran <= len(outcome) == 4
    print(
        f"{len(requests)} requests; {len(started)} calls started, {len(ledger('victim'))} of them "
        f"on the killed worker; {len(interrupted)} reported as interrupted"
    )
