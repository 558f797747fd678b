import subprocess
import sys

import pytest

from blindjury.review.errors import UsageError
from blindjury.review.models.access import access
from blindjury.review.models.protocol import ModelError
from blindjury.review.models.spec import ModelSpec
from support.gateways import PROVIDERS, ask, gateway, served
from support.model_server import ModelServer, Status

KEYS = {"ANTHROPIC_API_KEY": "made-up-for-anthropic", "OPENAI_API_KEY": "made-up-for-openai"}


@pytest.mark.parametrize("provider", ["anthropic", "openai"])
@pytest.mark.parametrize("ending", ["/v1", "/v1/"])
def test_a_vendor_takes_its_key_and_address_from_the_given_environment(provider, ending):
    with ModelServer() as server:
        environ = {name: key + "\n" for name, key in KEYS.items()}
        environ[f"{provider.upper()}_BASE_URL"] = server.root + ending
        ask(gateway(ModelSpec(provider=provider, model="m"), environ=environ))
    assert server.requests[0].headers["authorization"] == f"Bearer made-up-for-{provider}"


@pytest.mark.parametrize("provider", ["anthropic", "ollama"])
def test_v1_may_be_left_out(provider):
    with ModelServer() as server:
        assert ask(ModelSpec(provider=provider, model="m", base_url=server.root)).text


@pytest.mark.parametrize("provider", [*PROVIDERS, "ollama"])
def test_nothing_in_the_process_environment_is_sent(provider, monkeypatch):
    for name in (*KEYS, "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID"):
        monkeypatch.setenv(name, "ambient")
    for name in ("ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "X-Gateway-Key: ambient\nAuthorization: Bearer ambient")
    with ModelServer() as server, ModelServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.root)
        monkeypatch.setenv("no_proxy", "")
        ask(served(server, provider))
    assert "ambient" not in str(server.requests[0].headers)
    assert "authorization" not in server.requests[0].headers


@pytest.mark.parametrize("provider", ["openai-compatible", "ollama"])
def test_a_vendors_key_goes_to_another_server_only_when_named(provider):
    with ModelServer() as server:
        ask(gateway(served(server, provider), environ=KEYS))
        ask(gateway(served(server, provider, api_key_env="OPENAI_API_KEY"), environ=KEYS))
    assert [seen.headers.get("authorization") for seen in server.requests] == [None, "Bearer made-up-for-openai"]


def test_a_redirect_is_not_followed():
    with ModelServer() as elsewhere:
        moved = Status(307, headers={"location": elsewhere.url + "/chat/completions"})
        with ModelServer(lambda seen: moved) as server, pytest.raises(ModelError, match="HTTP 307"):
            ask(served(server))
    assert not elsewhere.requests


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_echoed_key_stays_out_of_the_error(provider):
    with ModelServer(lambda seen: Status(401, f"bad key {seen.headers['authorization']}")) as server:
        through = gateway(served(server, provider, api_key_env="OPENAI_API_KEY"), environ=KEYS)
        with pytest.raises(ModelError) as raised:
            ask(through)
    assert str(raised.value) == f"{provider}:m: HTTP 401: bad key Bearer [key]"


def test_a_password_in_the_address_is_sent_and_not_shown():
    with ModelServer(lambda seen: Status(200, body="no")) as server:
        url = server.url.replace("//", "//me:" + "hush-hush@") + "?api-version=1"
        with pytest.raises(ModelError) as raised:
            ask(ModelSpec(provider="openai-compatible", model="m", base_url=url))
    assert server.requests[0].headers["authorization"].startswith("Basic ")
    assert "hush" not in str(raised.value)


def test_a_key_in_the_query_is_not_shown_when_the_server_echoes_it():
    with ModelServer(lambda seen: Status(403, "no /v1?api-key=hush%2Bhush, since hush+hush is wrong")) as server:
        url = server.url + "?api-key=hush%2Bhush"
        with pytest.raises(ModelError, match=r"no /v1\?api-key=\[key\], since \[key\] is wrong"):
            ask(ModelSpec(provider="openai-compatible", model="m", base_url=url))


@pytest.mark.parametrize("code", [308, 404, 405])
def test_a_wrong_address_is_named_as_the_likely_cause(code):
    with ModelServer(lambda seen: Status(code, body="")) as server, pytest.raises(ModelError, match="check base_url"):
        ask(ModelSpec(provider="openai-compatible", model="m", base_url=server.url))


@pytest.mark.parametrize(
    ("fields", "environ", "cause"),
    [
        ({"provider": "anthropic"}, {}, "set ANTHROPIC_API_KEY"),
        ({"provider": "openai"}, {"OPENAI_API_KEY": " "}, "set OPENAI_API_KEY"),
        ({"provider": "openai", "api_key_env": "MINE"}, KEYS, "set MINE"),
        ({"provider": "openai"}, {"OPENAI_API_KEY": "two\nlines"}, "characters that no key has"),
        ({"provider": "openai"}, {"OPENAI_BASE_URL": "nowhere"}, "OPENAI_BASE_URL is not an address"),
        ({"provider": "openai-compatible"}, KEYS, "needs a base_url"),
        ({"provider": "ollama", "base_url": "http://127.0.0.1:port"}, {}, "base_url is not an address"),
        ({"provider": "openai", "fallback": "b"}, KEYS, "fallback b"),
    ],
)
def test_what_is_missing_is_named_before_any_call(fields, environ, cause):
    with pytest.raises(UsageError, match=cause):
        gateway(ModelSpec(model="m", **fields), environ=environ)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":9000", "http://127.0.0.1:9000/v1"),
        ("[::1]:9000", "http://[::1]:9000/v1"),
        ("https://box.invalid/", "https://box.invalid/v1"),
    ],
)
def test_ollamas_address(host, url):
    assert access("a", ModelSpec(provider="ollama", model="m"), {"OLLAMA_HOST": host}).url == url


def test_only_the_sdk_that_is_called_is_imported():
    script = """
import asyncio, sys
from blindjury.review.models.gateway import Gateway, ModelSpec, Request
def loaded(): print([name for name in ("anthropic", "openai", "genai_prices") if name in sys.modules])
models = {name: ModelSpec(provider=name, model="m", base_url=sys.argv[1]) for name in ("anthropic", "openai")}
gateway = Gateway(models, budget_usd=None, token_ceiling=10**6, environ={})
loaded()
asyncio.run(gateway.complete("openai", Request("judge", (), "a", "b", "c"), seat="a"))
loaded()
"""
    with ModelServer() as server:
        done = subprocess.run([sys.executable, "-c", script, server.url], capture_output=True, text=True, check=True)
    assert done.stdout.splitlines() == ["[]", "['openai']"]
