"""The services on loopback, with SQLite: what `tacit run` and `tacit up` start."""

import fcntl
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Self

import tenacity

from tacit.api.embedded.gateway import started_gateway
from tacit.api.embedded.processes import ServiceProcess, Tell, ignore
from tacit.core.errors import DataError
from tacit.core.settings import DEFAULT_JUDGE_ALIAS, RunSettings
from tacit.graders.grader import grader_name
from tacit.graders.judgements import DEFAULT_JUDGE

LOCK_FILE = "lock"
CLASSIFIER = "classifier/"
_LOCAL = ("hf/", CLASSIFIER)
_LOCK_WAIT_SECONDS = 3


@dataclass(frozen=True)
class Models:
    names: Sequence[str]
    base_url: str | None = field(default=None, repr=False)
    args: Mapping[str, object] = field(default_factory=dict, repr=False)
    concurrency: int | None = None
    base_urls: Mapping[str, str] = field(default_factory=dict, repr=False)
    """In place of `base_url`, each remote model's own."""
    addresses: Mapping[str, str] = field(default_factory=dict)
    """Of the models whose inference service is running already."""
    judge: str = ""
    """The one of `names` that only judges. It has the next two in place of `base_url` and `args`."""
    judge_base_url: str | None = field(default=None, repr=False)
    judge_args: Mapping[str, object] = field(default_factory=dict, repr=False)

    @classmethod
    def paired(
        cls,
        names: Sequence[str],
        urls: Sequence[str] | str | None,
        args: Mapping[str, object],
        concurrency: int | None,
    ) -> Self:
        """From repeated flags. Several URLs go to the remote models in order."""
        distinct, urls = list(dict.fromkeys(names)), [urls] if isinstance(urls, str) else urls or []
        if len(set(urls)) <= 1:
            return cls(distinct, next(iter(urls), None), args, concurrency)
        remote = [name for name in names if not name.startswith(_LOCAL)]
        if len(remote) != len(urls):
            raise DataError(
                f"--base-url is given {len(urls)} times, for {len(remote)} remote --model; "
                "give one for all, or one for each in the same order"
            )
        if len(set(remote)) < len(remote):
            raise DataError(
                "--model names one model at two --base-url, so their results could not be told apart; "
                "give each its own command and --out"
            )
        return cls(distinct, None, args, concurrency, dict(zip(remote, urls, strict=True)))

    def settings_of(self, model: str) -> dict[str, object]:
        if model == self.judge:
            own = {"base_url": self.judge_base_url, "model_args": dict(self.judge_args)}
            return {"model": model} | {key: value for key, value in own.items() if value}
        if model.startswith(CLASSIFIER):
            # The flags describe the model under test.
            return {"model": model}
        # Beside a remote model, --base-url is not meant for the local one.
        is_mixed = any(not name.startswith(_LOCAL) for name in self.names if name != self.judge)
        base_url = None if is_mixed and model.startswith("hf/") else self.base_url
        return {
            "model": model,
            "base_url": self.base_urls.get(model, base_url),
            "model_args": dict(self.args),
            "concurrency": self.concurrency,
        }


def judge_model(name: str) -> str:
    return DEFAULT_JUDGE if name == DEFAULT_JUDGE_ALIAS else name


def with_default_judge(settings: RunSettings) -> RunSettings:
    """The refusal grader gets the default judge where that can run. Elsewhere its rules decide alone."""
    if settings.judge or grader_name(settings) != "refusal" or not find_spec("transformers"):
        return settings
    return replace(settings, judge=DEFAULT_JUDGE_ALIAS)


@dataclass(frozen=True)
class Stack:
    orchestrator: ServiceProcess
    scoring: ServiceProcess
    inference: Mapping[str, ServiceProcess]
    gateway: ServiceProcess | None = None

    def check_alive(self) -> None:
        for process in filter(
            None, (*self.inference.values(), self.scoring, self.orchestrator, self.gateway)
        ):
            process.check_alive()


@contextmanager
def locked(state: Path) -> Iterator[int]:
    """The services inherit the lock, so after a kill it is held until the last of them has gone."""
    state.mkdir(parents=True, exist_ok=True)
    with (state / LOCK_FILE).open("a") as lock:
        waiting = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(BlockingIOError),
            wait=tenacity.wait_fixed(0.05),
            stop=tenacity.stop_after_delay(_LOCK_WAIT_SECONDS),
        )
        try:
            waiting(fcntl.flock, lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except tenacity.RetryError:
            raise DataError(
                f"{state}: another tacit is using it; stop that one, or name another folder"
            ) from None
        yield lock.fileno()


@contextmanager
def running_stack(
    state: Path,
    lock: int,
    models: Models,
    orchestrator_settings: Mapping[str, object] | None = None,
    scoring_settings: Mapping[str, object] | None = None,
    config: Path | None = None,
    gateway_settings: Mapping[str, object] | None = None,
    *,
    tell: Tell = ignore,
    warn: Tell = ignore,
    meanwhile: Callable[[], object] = lambda: None,
) -> Iterator[Stack]:
    """Without `gateway_settings`, there is no gateway. `meanwhile` runs while the services start."""
    state = state.absolute()
    with ExitStack() as cleanup:

        def spawn(name: str, log: str) -> ServiceProcess:
            process = ServiceProcess(name, state / "logs" / f"{log}.log", [lock])
            cleanup.callback(process.kill)
            return process

        inference = {
            model: spawn("inference", f"inference-{n}")
            for n, model in enumerate(models.names, start=1)
            if model not in models.addresses
        }
        scoring, orchestrator = spawn("scoring", "scoring"), spawn("orchestrator", "orchestrator")
        gateway = None if gateway_settings is None else spawn("gateway", "gateway")
        for model, process in inference.items():
            process.configure(models.settings_of(model))
        scoring.configure({"database_url": _sqlite_url(state / "scoring.sqlite"), **(scoring_settings or {})})
        meanwhile()
        for process in (*inference.values(), scoring):
            process.wait_until_ready(tell, warn)
        aliases = {model: [process.address] for model, process in inference.items()}
        aliases |= {model: [address] for model, address in models.addresses.items()}
        if DEFAULT_JUDGE in aliases:
            aliases[DEFAULT_JUDGE_ALIAS] = aliases[DEFAULT_JUDGE]
        wiring: dict[str, object] = {
            "database_url": _sqlite_url(state / "orchestrator.sqlite"),
            "picture_store": str(state / "pictures"),
            "scoring_address": scoring.address,
            "replica_id": "embedded",
            "models": aliases,
        }
        if gateway:
            wiring |= cleanup.enter_context(started_gateway(gateway, gateway_settings or {}, config))
        orchestrator.configure(wiring | dict(orchestrator_settings or {}), config)
        orchestrator.wait_until_ready()
        try:
            yield Stack(orchestrator, scoring, inference, gateway)
        except KeyboardInterrupt:
            orchestrator.drain()
            raise


@contextmanager
def running_inference(
    model: str, base_url: str | None, model_args: Mapping[str, object], log_folder: Path
) -> Iterator[str]:
    """The inference service alone. Yields its address."""
    process = ServiceProcess("inference", log_folder / "inference.log")
    try:
        process.configure({"model": model, "base_url": base_url, "model_args": dict(model_args)})
        process.wait_until_ready()
        yield process.address
    finally:
        process.kill()


def _sqlite_url(path: Path) -> str:
    return "sqlite:///" + str(path).replace("%", "%25").replace("?", "%3F")
