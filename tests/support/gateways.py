"""Calls through a real gateway, for the tests of the models."""

import asyncio
import os
from dataclasses import replace

from blindjury.review.models.gateway import Gateway
from blindjury.review.models.protocol import ModelError, Request, Tool
from blindjury.review.models.spec import ModelSpec

PROVIDERS = ("openai-compatible", "openai", "anthropic")
SCHEMA = {
    "type": "object",
    "properties": {"findings": {"type": "array", "items": {"type": "string"}}},
    "required": ["findings"],
    "additionalProperties": False,
}
READ_FILE = Tool("read_file", "Shows a file.", {"type": "object", "properties": {"path": {"type": "string"}}})
PLAIN = Request("judge", (), "SYSTEM", "SHARED", "BRIEF", SCHEMA)
WITH_TOOLS = replace(PLAIN, tools=(READ_FILE,))
LONG = replace(PLAIN, shared="x = compute(y)\n" * 600)
CLEAN = {"findings": []}


def served(server, provider="openai-compatible", model="m", **fields):
    return ModelSpec(provider=provider, model=model, base_url=server.url, **fields)


def gateway(models, *, budget=None, ceiling=10**8, environ=None):
    """A lone model is named "a"."""
    models = models if isinstance(models, dict) else {"a": models}
    environ = {"PATH": os.environ["PATH"], **(environ or {})}
    return Gateway(models, budget_usd=budget, token_ceiling=ceiling, environ=environ)


def run(through, coroutine):
    async def closing():
        try:
            async with asyncio.timeout(120):  # a deadlock fails rather than hangs
                return await coroutine
        finally:
            await through.aclose()

    return asyncio.run(closing())


def ask(through, request=PLAIN, model="a"):
    through = through if isinstance(through, Gateway) else gateway(through)
    return run(through, through.complete(model, request, seat=model))


def ask_together(through, requests, models=("a",)):
    """Each request's Reply or ModelError. The models take turns."""

    async def one(request, model):
        try:
            return await through.complete(model, request, seat=model)
        except ModelError as error:
            return error

    async def together():
        return await asyncio.gather(*(one(r, models[i % len(models)]) for i, r in enumerate(requests)))

    return run(through, together())


def in_turn(*answers):
    """For ModelServer: these answers in order, and the last one ever after."""
    left = list(answers)
    return lambda seen: left.pop(0) if len(left) > 1 else left[0]
