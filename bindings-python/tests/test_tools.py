from __future__ import annotations

import datetime
import enum
import functools
import json
import uuid
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from helpers import calls, results, scripted
from pydantic import AfterValidator, BaseModel, Field

from toolturn import (
    ContentError,
    Document,
    Image,
    OptionError,
    SearchResult,
    Text,
    Tool,
    ToolContext,
    ToolResult,
    lint,
    tool,
)

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)


class Colour(enum.Enum):
    RED = "red"


class Line(BaseModel):
    price: Decimal


@dataclass
class Address:
    city: str


def result_of(function, **input):
    made = function if isinstance(function, Tool) else tool(function, name="f")
    agent, _ = scripted([calls(made.name, **input), "Ok."], made)
    return results(agent.run("Go").conversation)["c0"]


def test_the_schema_comes_from_hints_and_the_docstring():
    @tool
    def search(
        query: str,
        ctx: ToolContext,
        order: Literal["new", "old"] = "new",
        limit: int = Field(5, ge=1, description="At most this many."),
    ) -> Unresolvable:  # noqa: F821
        """Search the invoices.

        Use when asked to find one.

        Args:
            query: What to look for.
            limit: Overridden.
        """

    assert search.definition == {
        "name": "search",
        "description": "Search the invoices.\n\nUse when asked to find one.",
        "input_schema": {
            "type": "object",
            "properties": {
                "query": {"type": "string", "description": "What to look for."},
                "order": {"type": "string", "enum": ["new", "old"], "default": "new"},
                "limit": {
                    "type": "integer",
                    "minimum": 1,
                    "default": 5,
                    "description": "At most this many.",
                },
            },
            "required": ["query"],
            "additionalProperties": False,
        },
    }


@pytest.mark.parametrize(
    "doc", ["Do.\n\n:param x: The x.", "Do.\n\nParameters\n----------\nx : int\n    The x."]
)
def test_sphinx_and_numpy_docstrings(doc):
    def f(x: int): ...

    f.__doc__ = doc
    assert tool(f).description == "Do."
    assert tool(f).input_schema["properties"]["x"]["description"] == "The x."


def test_the_function_gets_typed_values():
    class Local(BaseModel):
        n: int

    got = []

    @tool
    def f(a: Colour, /, b: list[Line], c: Address, *, d: datetime.date, e: Local, g: int = 3):
        got.extend([a, b, c, d, e, g])

    result_of(f, a="red", b=[{"price": "0.10"}], c={"city": "Oslo"}, d="2027-01-02", e={"n": 1})
    day = datetime.date(2027, 1, 2)
    assert got == [Colour.RED, [Line(price=Decimal("0.10"))], Address("Oslo"), day, Local(n=1), 3]


def test_any_name_serves_for_a_parameter():
    def f(schema: str, _private: int, model_config: int, title: str, **rest):
        return [schema, _private, model_config, title, rest]

    input = {"schema": "s", "_private": 1, "model_config": 2, "title": "t", "more": 3}
    assert result_of(f, **input) == '["s",1,2,"t",{"more":3}]'


def test_methods_partials_and_wrappers():
    class Shop:
        def __init__(self, name):
            self.name = name

        @tool
        def greet(self, who: str) -> str:
            return f"{self.name} greets {who}"

        def plain(self, who: str) -> str:
            return self.name + who

        @tool
        @classmethod
        def kind(cls) -> str:
            return cls.__name__

    def add(a: int, b: int):
        return a + b

    assert Shop("A").greet("you") == "A greets you"
    assert [result_of(Shop(name).greet, who="me") for name in "AB"] == [
        "A greets me",
        "B greets me",
    ]
    assert result_of(tool(Shop("A").plain), who="b") == "Ab"
    assert result_of(Shop.kind) == "Shop"
    assert result_of(tool(functools.partial(add, b=2)), a=1) == "3"
    assert result_of(tool(functools.cache(add)), a=1, b=1) == "2"


def test_a_tool_can_be_given_further_flags():
    careful = tool(lambda n=1: n, name="pay", approval=True)
    changed = tool(careful, timeout_ms=5)
    assert changed.flags == {"approval": True, "timeout_ms": 5}
    assert changed.definition == careful.definition


def test_input_that_fails_a_validator_does_not_run():
    def refuse(_):
        raise ValueError("no such account")

    @tool
    def f(account: Annotated[str, AfterValidator(refuse)]):
        return "ran"

    assert result_of(f, account="x").endswith("nothing ran. account: Value error, no such account")


def test_what_cannot_be_a_tool_is_named():
    def variadic(*names: str): ...
    def opaque(lock: functools.partial): ...
    def unknown(x: Missing): ...  # noqa: F821

    for function, message in [(variadic, "names"), (opaque, "JSON"), (unknown, "Missing")]:
        with pytest.raises(OptionError, match=f"{function.__name__}.*{message}"):
            scripted([], function)
    with pytest.raises(OptionError, match="name="):
        tool("get_invoice")


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("plain", "plain"),
        (None, None),
        (False, "false"),
        ({"é": datetime.date(2027, 1, 2)}, '{"é":"2027-01-02"}'),
        ({datetime.date(2027, 1, 2): Colour.RED}, '{"2027-01-02":"red"}'),
        ([Line(price=Decimal("0.10")), Address("Oslo")], '[{"price":"0.10"},{"city":"Oslo"}]'),
        ({uuid.UUID(int=0)}, '["00000000-0000-0000-0000-000000000000"]'),
        ([{"type": "text", "text": "x"}], '[{"type":"text","text":"x"}]'),
        ("a\ud83db\ud83d\ude00", "a\ufffdb😀"),
        (["\udc00"], '["\ufffd"]'),
    ],
    ids=ascii,
)
def test_return_values(value, text):
    assert result_of(lambda: value) == text


def test_a_result_that_cannot_be_sent_says_that_the_tool_ran():
    loop = []
    loop.append(loop)
    bad_image = Image(b"no image", "image/png")
    for value in object(), loop, ToolResult(3), ToolResult([{"type": object()}]), bad_image:
        assert result_of(functools.partial(lambda v: v, value)).startswith("error: The tool ran")


def test_integers_keep_all_their_digits():
    big = 10**60 + 1

    def typed(n: int):
        return {"n": n}

    for function in typed, Tool("f", "", {"type": "object"}, lambda input: input):
        assert json.loads(result_of(function, n=big)) == {"n": big}


def test_lone_surrogates_do_not_raise():
    def f():
        raise ValueError("\ud800")

    agent, model = scripted([calls("f"), "Ok."], tool(f, description="\ud800"), system="\ud800")
    agent.run(["\ud800", Text("\ud800")])
    assert model.raw_requests[-1].count("\ufffd") == 5


def test_rich_content():
    parts = [Text("Here."), Image(PNG, "image/png"), Document(b"Notes", "text/plain", "N")]
    blocks = result_of(lambda: ToolResult(content=parts))
    assert [block["type"] for block in blocks] == ["text", "image", "document"]
    assert result_of(lambda: [SearchResult("s", "t", "x")])[0]["source"] == "s"
    assert result_of(lambda: ToolResult({"no": 1}, is_error=True)) == 'error: {"no":1}'
    with pytest.raises(ContentError, match="bytes"):
        Image("aGk=", "image/png")


def test_wire_definitions_toolsets_and_server_tools():
    bash = Tool.from_definition({"type": "bash_20250124", "name": "bash"}, lambda i: i["command"])
    computer = Tool.from_definition({"type": "computer_toolset_20260801"}, lambda _, c: c.call.name)
    search = {"type": "web_search_20250305", "name": "web_search"}
    asked = [
        {"id": "a", "name": "bash", "input": {"command": "ls"}},
        {"id": "b", "name": "key", "toolset": "computer"},
    ]
    agent, model = scripted([{"calls": asked}, "Ok."], bash, computer, search, cache=False)
    assert results(agent.run("Go").conversation) == {"a": "ls", "b": "key"}
    assert model.requests[0]["tools"] == [bash.definition, computer.definition, search]


def test_a_strict_tool_closes_its_nested_models():
    class Address(BaseModel):
        city: str

    def ship(to: list[Address]): ...

    def codes(made):
        return {item.code for item in lint([{**made.definition, "strict": True}])}

    assert "strict_open_object" in codes(tool(ship)) - codes(tool(ship, strict=True))


def test_lint_takes_tools_functions_and_dicts():
    def vague(): ...

    advice = lint(
        [vague, tool(vague, name="b"), {"name": "c d", "input_schema": {"type": "object"}}]
    )
    found = {(item.tool, item.code) for item in advice}
    assert {("vague", "no_description"), ("b", "no_description"), ("c d", "invalid_name")} <= found


@pytest.mark.parametrize(
    "value",
    [
        {"text": 'a "b"\\\n\x00\x7f\u2028é👍', "": [], "none": None, "flags": [True, False, {}]},
        [0, -1, 2**63 - 1, 0.1, -0.0, 1e16, 1e-7],
        [2**63, float("inf"), (1, 2), {1: 2}],
        json.loads("[" * 100 + "]" * 100),
    ],
)
def test_a_result_is_written_as_json_dumps_writes_it(value):
    expected = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    assert ToolResult.of(value).content == expected
