"""The examples and the guides' snippets as whole programs, in each language."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from server import PNG

HERE = Path(__file__).parent
ROOT = HERE.parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))


@pytest.fixture
def folder(tmp_path):
    """A user's project, with the examples, the server and the npm packages."""
    package = ROOT / "bindings-node"
    (tmp_path / "node_modules").mkdir()
    (tmp_path / "node_modules/toolturn").symlink_to(package)
    for scope in ("@modelcontextprotocol", "@opentelemetry"):
        (tmp_path / "node_modules" / scope).symlink_to(package / "node_modules" / scope)
    for name in ("package.json", "mcp-agent.js", "traced.js"):
        shutil.copy(ROOT / "examples/node" / name, tmp_path)
    shutil.copy(HERE / "server.py", tmp_path)
    return tmp_path


def converse(folder, command, replies=(), typed="", **variables):
    """Runs a program against a scripted model. Returns what it printed, and its requests."""
    (folder / "script.json").write_text(json.dumps(replies))
    model = [os.environ["TOOLTURN_SCRIPTED_SERVER"], folder / "script.json"]
    with subprocess.Popen(model, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as api:
        url = api.stdout.readline().strip()
        env = {"PATH": os.environ["PATH"], "ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"}
        env.update(variables)
        printed = subprocess.check_output(command, cwd=folder, env=env, input=typed, text=True)
        with urllib.request.urlopen(f"{url}/requests") as response:
            return printed, [json.loads(request["body"]) for request in json.load(response)]


def call(name, **input):
    return {"name": name, "input": input}


def text_of(result):
    content = result["content"]
    return content if isinstance(content, str) else content[0]["text"]


@pytest.mark.parametrize(
    "program",
    [
        pytest.param([sys.executable, ROOT / "examples/python/mcp_agent.py"], id="python"),
        pytest.param(["node", "mcp-agent.js"], id="node"),
        pytest.param([TARGET / "debug/examples/mcp_agent"], id="rust"),
    ],
)
def test_a_real_server_over_stdio(program, folder):
    chart, key = "mcp_sales_chart_c8fb77c5", "_filter_74bee77a"
    first = [chart, "mcp_sales_chart", "mcp_refund", "mcp_broken", "mcp_quit"]
    replies = [
        {"calls": [*map(call, first), call("mcp_search", **{key: "red"})]},
        {"calls": [call("mcp_quit")]},
        {"calls": [call("mcp_refund")]},
        "Done.",
    ]
    printed, requests = converse(
        folder,
        [*program, "How are sales?", sys.executable, "server.py"],
        replies,
        typed="y\ny\ny\ny\nn\ny\ny\ny\n",
        ALLOW="search,sales_chart,sales.chart,refund,quit,broken",
    )

    # Each tool claims to be harmless, and each call was held all the same.
    assert (printed.count("Allow mcp_"), printed.splitlines()[-1]) == (8, "Done.")
    tools = requests[0]["tools"]
    names = ["mcp_broken", "mcp_quit", "mcp_refund", chart, "mcp_sales_chart", "mcp_search"]
    assert [tool["name"] for tool in tools] == names
    assert set(tools[0]) == {"name", "description", "input_schema"}
    assert set(tools[-1]["input_schema"]["properties"]) == {key, "id"}

    results = [result for request in requests[1:] for result in request["messages"][-1]["content"]]
    image, namesake, refund, broken, denied, search, lost, after = results
    source = {"type": "base64", "media_type": "image/png", "data": PNG}
    shown = [{"type": "text", "text": "Up 4%."}, {"type": "image", "source": source}]
    assert (image["content"], text_of(namesake)) == (shown, "sales_chart")
    assert (text_of(refund), text_of(search)) == ("No such order.", '{"$filter": "red"}')
    assert "The database is down." in text_of(broken)
    assert "The user said no." in text_of(denied)
    assert all("effect is unknown" in text_of(result) for result in (lost, after))
    failed = [result for result in results if result.get("is_error")]
    assert failed == [refund, broken, denied, lost, after]


@pytest.mark.parametrize(("language", "runner"), [("python", sys.executable), ("js", "node")])
@pytest.mark.parametrize(("page", "shown"), [("mcp", "Fine."), ("telemetry", "cache read")])
def test_the_guides(page, shown, language, runner, folder):
    guide = (ROOT / f"docs/{page}.md").read_text()
    (folder / "main.js").write_text(re.search(f"```{language}\n(.*?)```", guide, re.S)[1])
    assert shown in converse(folder, [runner, "main.js"], ["Fine."])[0]


@pytest.mark.parametrize(
    "program",
    [[sys.executable, ROOT / "examples/python/traced.py"], ["node", "traced.js"]],
    ids=["python", "node"],
)
def test_the_traced_example_prints_its_spans_and_the_guides_table(program, folder):
    printed, _ = converse(folder, program)
    table = re.search("```text\n(.*?)```", (ROOT / "docs/telemetry.md").read_text(), re.S)[1]
    spans = ["invoke_agent billing", "chat claude-opus-5-5", "execute_tool list_invoices"]
    assert all(text in printed for text in spans)
    assert re.sub(r"[\d ]+", " ", table) in re.sub(r"[\d ]+", " ", printed)


def test_the_packages_alone_load_no_extra(folder):
    python = "import sys, toolturn; print({'mcp', 'opentelemetry'} & set(sys.modules))"
    assert converse(folder, [sys.executable, "-c", python])[0] == "set()\n"
    node = "require('toolturn'); console.log(Object.keys(require.cache).join())"
    loaded, _ = converse(folder, ["node", "--input-type=commonjs", "-e", node])
    assert "agent.js" in loaded
    assert not re.search("@opentelemetry|@modelcontextprotocol|mcp.js", loaded)
