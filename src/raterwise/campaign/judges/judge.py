"""`Judge`: a language model behind an OpenAI-compatible endpoint, as a rater."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from raterwise.campaign.domain import amount, encode
from raterwise.campaign.events import Settings
from raterwise.campaign.judges import prompts, replies
from raterwise.campaign.judges.calls import UNREACHABLE, Call, CallError, Reply
from raterwise.campaign.judges.pace import retry_after
from raterwise.campaign.roster import Id
from raterwise.errors import InputError, examples, require

if TYPE_CHECKING:
    from openai import OpenAI

_OPENAI_KEY_MAY_GO_TO = ("api.openai.com", "localhost", "127.0.0.1", "::1")
_DAMAGE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""What reading JSON of an unexpected shape raises."""


@dataclass(frozen=True)
class Judge:
    """A language model for `Campaign.run`.

    Args:
        model: Its name on the server.
        prompt: The question, with the item's columns as `{name}`. If it names none, what people
            would be shown follows it. Left out, it is the campaign's instructions.
        base_url: Such as `http://localhost:8080/v1`. Left out, it is OPENAI_BASE_URL, or OpenAI.
        key_env: The name of the environment variable that holds the key. Left out, it is
            OPENAI_API_KEY for OpenAI and for this machine, and other servers get no key.
        input_price, output_price: Per million tokens. Left out, a call costs the rater's price.
        timeout: Seconds to wait for one reply.
        options: More fields for the request, such as `max_completion_tokens`. None removes one.
    """

    model: str
    prompt: str | None = None
    base_url: str | None = None
    key_env: str | None = field(default=None, repr=False)
    input_price: float | None = None
    output_price: float | None = None
    timeout: float = 300
    options: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        texts = self.model, self.prompt or "", self.base_url or "", self.key_env or ""
        if not (all(isinstance(text, str) for text in texts) and isinstance(self.options, Mapping)):
            raise InputError("model, prompt, base_url and key_env are text, and options a mapping")
        if self.base_url is not None and not _is_plain_address(self.base_url):
            raise InputError(
                "base_url must be an address such as http://localhost:8080/v1, with no password "
                "or query in it: put the key in an environment variable, and name that in key_env"
            )
        if (self.input_price is None) != (self.output_price is None):
            raise InputError("give both input_price and output_price, per million tokens")
        for name in ("input_price", "output_price", "timeout"):
            amount(getattr(self, name) or 0, name)

    def _key(self, name: Id) -> str:
        variable = self.key_env
        if variable is None and self.base_url is not None:
            ours = self.base_url == os.environ.get("OPENAI_BASE_URL")
            if not (ours or urlsplit(self.base_url).hostname in _OPENAI_KEY_MAY_GO_TO):
                return ""
        key = os.environ.get(variable or "OPENAI_API_KEY", "").strip()
        needed = variable is not None or self.base_url is None
        if (needed and not key) or not (key.isascii() and key.isprintable()):
            # key_env is not quoted: it may be a key that was pasted there by mistake.
            where = "the variable that its key_env names" if variable else "OPENAI_API_KEY"
            raise InputError(
                f"judge {examples([name])} needs a key: set {where} to it, on one line"
            )
        return key

    @contextmanager
    def connected(self, settings: Settings, name: Id) -> Iterator[Callable[[Call], Reply]]:
        """This judge as a function, which several threads may call."""
        if not (prompt := self.prompt or settings.instructions):
            raise InputError(f"judge {examples([name])} needs a prompt: say what to decide")
        key, sdk = self._key(name), require("openai", "judges")
        # Given no key, the SDK would send OPENAI_API_KEY. It is the run that retries, since one
        # refusal should slow all the calls to a server.
        given = {"api_key": key or "none", "base_url": self.base_url, "timeout": self.timeout}
        with sdk.OpenAI(**given, max_retries=0) as client:
            yield _Connection(self, name, prompt, settings, client, key)


def _is_plain_address(url: str) -> bool:
    with suppress(ValueError):
        parts = urlsplit(url)
        plain = url.isprintable() and parts.port != 0 and not (parts.query or "@" in parts.netloc)
        return plain and parts.scheme in ("http", "https") and bool(parts.hostname)
    return False


class _Connection:
    def __init__(
        self, judge: Judge, name: Id, prompt: str, settings: Settings, client: "OpenAI", key: str
    ) -> None:
        self.judge, self.name, self.prompt = judge, name, prompt
        self.client, self.key, self.settings = client, key, settings
        self.schema = prompts.reply_schema(self.settings.domain.schema)
        strict = {"name": "rating", "strict": True, "schema": self.schema}
        self.wishes = {
            "response_format": {"type": "json_schema", "json_schema": strict},
            "logprobs": True,
            "top_logprobs": 5,
            "temperature": 0,
        }
        """Fields that some models refuse, upon which they are left out."""
        self.refused: set[str] = set()

    def __call__(self, call: Call) -> Reply:
        """On a pair, a lot decides which side is shown first, and the answer is turned back."""
        lot = hashlib.sha256(repr((self.settings.seed, call.item, call.rater)).encode()).digest()
        order = reversed(call.sides) if lot[0] % 2 else call.sides
        really = dict(zip(call.sides, order, strict=True))
        sides = {name: call.sides[side] for name, side in really.items()}
        reply = self._read(self._complete(prompts.messages(self.prompt, self.schema, sides)))
        return reply._replace(label=really.get(str(reply.label), reply.label))

    def _complete(self, messages: list[Any]) -> dict[str, Any]:
        import openai

        wishes = {name: value for name, value in self.wishes.items() if name not in self.refused}
        fields = {k: v for k, v in (wishes | dict(self.judge.options)).items() if v is not None}
        try:
            response = self.client.chat.completions.with_raw_response.create(
                model=self.judge.model, messages=messages, extra_body=fields
            ).http_response
        except openai.APIConnectionError as error:
            failure = self._failure(f"{error.message} Is base_url right?", UNREACHABLE)
        except openai.APIStatusError as error:
            status, said = error.status_code, error.message
            named = {name for name in wishes if name.removeprefix("top_") in said.lower()}
            if status in (400, 403, 422) and (named := named - self.judge.options.keys()):
                self.refused |= named
                return self._complete(messages)
            if status == 401:  # Servers quote a wrong key, whole or in part.
                said = "the server refused the key (status 401): check key_env"
            status = 402 if error.code == "insufficient_quota" else status  # No use in waiting.
            failure = self._failure(said, status, retry_after(error))
        else:
            with suppress(*_DAMAGE):
                if "choices" in (completion := dict(response.json())):
                    return completion
            failure = self._failure("the reply is not a chat completion: is base_url right?")
        raise failure  # Not within `except`, where the SDK's error would be chained to it.

    def _failure(self, said: str, status: int = 0, wait: float = 0) -> CallError:
        return CallError(f"judge {examples([self.name])}: {self._quoted(said)}", status, wait)

    def _quoted(self, said: str) -> str:
        """A server's words, fit for a message."""
        said = said.replace(self.key, "[key]") if self.key else said
        return "".join(c if c.isprintable() else " " for c in said[:300])

    def _read(self, completion: dict[str, Any]) -> Reply:
        judge, domain = self.judge, self.settings.domain
        cost, probability, text = None, None, ""
        with suppress(*_DAMAGE):
            usage = completion["usage"]
            read = usage["prompt_tokens"]
            # Some servers count the tokens of reasoning in the total alone.
            written = max(usage["completion_tokens"], (usage.get("total_tokens") or 0) - read)
            cost = amount((read * judge.input_price + written * judge.output_price) / 1e6, "cost")
        try:
            choice = completion["choices"][0]
            if choice.get("finish_reason") == "length":
                return Reply(None, cost, problem="the reply was cut off: allow it more tokens")
            text = choice["message"]["content"] or ""
            encode(domain, label := replies.label_in(text))
        except _DAMAGE:
            return Reply(None, cost, problem=f"the reply was {self._quoted(repr(text))}")
        with suppress(*_DAMAGE):
            answers = domain.schema.get("enum", [])
            probability = replies.probability(choice["logprobs"]["content"], answers)
        return Reply(label, cost, probability)
