import asyncio
import threading
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from blindjury.review.errors import UsageError
from blindjury.review.models.budget import Budget, Need
from blindjury.review.models.prices import cost
from blindjury.review.models.protocol import BudgetExhausted, ModelError, Reply, Tokens
from blindjury.review.models.sizing import Sizing
from blindjury.review.models.spec import ModelSpec, Price
from support.gateways import CLEAN, LONG, PLAIN, ask, ask_together, gateway, served
from support.model_server import ModelServer, Status

PRICE = Price(input=2, output=10)
MILLION = Tokens(input=10**6, output=10**6)


def using(read, written):
    usage = {"prompt_tokens": read, "completion_tokens": written}
    return Status(200, body={"choices": [{"message": {"content": "{}"}}], "usage": usage})


@pytest.mark.parametrize(
    "respond",
    [lambda seen: using(100, seen.body["max_tokens"]), lambda seen: using(30_000, 10), lambda seen: using(10, 9000)],
    ids=["fills every cap", "adds to the prompt", "ignores the cap"],
)
def test_parallel_calls_never_overshoot(respond):
    with ModelServer(respond) as server:
        through = gateway(served(server, price=PRICE), budget=0.4)
        results = ask_together(through, [PLAIN] * 20)
    assert {type(result) for result in results} == {Reply, BudgetExhausted}
    assert 0.3 < through.spend()[0].cost_usd <= 0.4


@pytest.mark.parametrize("budget", [0.03, 0.04, 0.06, 0.09, 0.12])
@pytest.mark.parametrize("shards", [1, 10])
def test_the_last_call_does_not_overshoot_on_text_that_takes_a_token_a_byte(budget, shards):
    requests = [replace(LONG, shared=f"{number % shards}" * 12_000) for number in range(10)]
    with ModelServer(lambda seen: using(len(seen.text), seen.body["max_tokens"])) as server:
        through = gateway(served(server, price=PRICE, max_output_tokens=1024), budget=budget)
        results = ask_together(through, requests)
    assert isinstance(results[-1], BudgetExhausted)
    assert budget - 0.06 < sum(spend.cost_usd for spend in through.spend()) <= budget


def test_a_prefix_that_was_counted_is_not_reserved_by_the_byte_again():
    sizing, long = Sizing(ModelSpec(provider="openai")), replace(LONG, shared=LONG.shared * 10)
    assert sizing.need(long, "prefix").most_input > len(long.shared) == 90_000
    sizing.used(long, "prefix", Reply("", "", tokens=Tokens(input=40_000)))
    assert 40_000 + len(long.brief) <= sizing.need(long, "prefix").most_input < 41_000
    assert sizing.need(long, "another").most_input > 90_000


def test_the_token_ceiling_holds_too():
    with ModelServer(lambda seen: using(100, seen.body["max_tokens"])) as server:
        through = gateway(served(server), ceiling=30_000)
        results = ask_together(through, [PLAIN] * 20)
    [spend] = through.spend()
    assert 20_000 < spend.input_tokens + spend.output_tokens <= 30_000
    assert "ceiling of 30,000 tokens" in str(results[-1])


def test_a_small_budget_buys_shorter_replies_one_after_another():
    with ModelServer() as server:
        results = ask_together(gateway(served(server, price=PRICE), budget=0.02), [PLAIN] * 10)
    assert all(isinstance(result, Reply) for result in results)
    assert all(1024 <= seen.body["max_tokens"] < 2000 for seen in server.requests)


def test_no_budget_means_no_call_not_even_to_a_cheaper_fallback():
    with ModelServer() as server:
        free = served(server, model="free", price=Price(input=0, output=0))
        through = gateway({"a": served(server, price=PRICE, fallback="b"), "b": free}, budget=0)
        with pytest.raises(BudgetExhausted, match=r"budget of \$0 "):
            ask(through)
        assert not server.requests
        assert ask(through, model="b").text


def test_a_call_that_timed_out_may_have_been_billed():
    over = threading.Event()
    with ModelServer(lambda seen: over.wait(60) and CLEAN) as server:
        through = gateway(served(server, price=PRICE, timeout_seconds=0.1), budget=0.05)
        assert [type(error) for error in ask_together(through, [LONG] * 2)] == [ModelError, BudgetExhausted]
        over.set()


@given(st.integers(0, 5000), st.lists(st.tuples(st.integers(1, 500), st.floats(0, 1), st.integers(0, 3)), max_size=25))
def test_any_interleaving_stays_within_the_ceiling(ceiling, calls):
    budget, spent = Budget(None, ceiling), []

    async def call(read, share, waits):
        try:
            async with budget.reserve(ModelSpec(provider="ollama"), lambda: Need(read, 400, 50)) as reservation:
                for _ in range(waits):
                    await asyncio.sleep(0)
                spent.append(read + int(reservation.cap * share))
                budget.charge(spent[-1], None)
        except BudgetExhausted:
            assert sum(spent) + read + 50 > ceiling

    async def together():
        await asyncio.gather(*(call(*each) for each in calls))

    asyncio.run(together())
    assert sum(spent) <= ceiling


def test_a_dollar_budget_needs_a_price():
    with pytest.raises(UsageError, match=r"ollama:m: under \[models.a\], set price"):
        gateway(ModelSpec(provider="ollama", model="m"), budget=1)


def test_the_settings_price_comes_first():
    tokens = Tokens(input=10**6, cached=500_000, cache_written=100_000, output=10**5)
    spec = ModelSpec(provider="openai", model="gpt-6-luna", price=Price(input=2, output=10, cached=0.2, cache_write=4))
    assert cost(spec, tokens) == pytest.approx(0.8 + 0.1 + 0.4 + 1)
    assert cost(spec.model_copy(update={"price": PRICE}), tokens) == pytest.approx(0.8 + 1 + 0.25 + 1)


@pytest.mark.parametrize(
    "fields",
    [
        {"provider": "anthropic", "model": "claude-sonnet-5-5"},
        {"provider": "openai", "model": "gpt-6.2-sol", "base_url": "https://proxy.invalid/v1"},
        {"provider": "openai-compatible", "model": "gpt-6.2-sol", "base_url": "https://api.openai.com/v1"},
    ],
)
def test_known_models_are_priced_and_cache_hits_cost_less(fields):
    spec = ModelSpec(**fields)
    assert 0 < cost(spec, Tokens(1000, 900, 0, 10)) < cost(spec, Tokens(1000, 0, 0, 10)) < 0.1
    assert cost(spec, Tokens(10, 900, 900, 0)) > 0


@pytest.mark.parametrize(
    "fields",
    [
        {"provider": "anthropic", "model": "unheard-of"},
        {"provider": "openai-compatible", "model": "gpt-6.2-sol", "base_url": "http://127.0.0.1:1/v1"},
        {"provider": "openai-compatible", "model": "gpt-6.2-sol", "base_url": "https://box.invalid/v1"},
        {"provider": "ollama", "model": "gpt-oss"},
        {"provider": "command", "model": "claude-sonnet-5-5"},
    ],
)
def test_an_unknown_price_is_none(fields):
    assert cost(ModelSpec(**fields), MILLION) is None
