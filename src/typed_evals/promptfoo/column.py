"""One prompt with one provider, as a task of the engine: render, call, transform, record."""

from __future__ import annotations

import inspect
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from time import perf_counter
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from typed_evals.core.errors import ProviderError
from typed_evals.core.loop import in_thread
from typed_evals.core.records import ModelCall, Usage
from typed_evals.core.scope import Recorder, RunScope, current_recorder
from typed_evals.core.values import preview
from typed_evals.promptfoo.cases.expansion import Test
from typed_evals.promptfoo.cases.handling import ORDINARY, Handling, Target, target_of
from typed_evals.promptfoo.exchange import Request, Response, chat_text
from typed_evals.promptfoo.memory import CONVERSATION, Memory
from typed_evals.promptfoo.project import Project, is_javascript
from typed_evals.promptfoo.prompts.forms import Rendered, with_affixes
from typed_evals.promptfoo.prompts.prompt import Prompt
from typed_evals.promptfoo.providers.entries import ProviderEntry
from typed_evals.promptfoo.templating import TemplateError

if TYPE_CHECKING:
    from typed_evals.promptfoo.scripts import Script

BeforeEach = Callable[[Test, Recorder], Test]


@dataclass
class Shared:
    """What the columns of one run have in common."""

    project: Project
    tests: dict[str, Test]
    delay: float = 0.0
    time_limit: float | None = None
    before_each: BeforeEach | None = None
    memory: Memory | None = None
    started: float = field(default_factory=perf_counter)


class _Call(Struct, gc=False):
    test: Test
    target: Target
    prompt: Rendered
    request: Request
    recorder: Recorder
    repeat: int
    started: float


class Column:
    def __init__(
        self, name: str, prompt: Prompt, entry: ProviderEntry, target: Target, shared: Shared, tests: list[Test]
    ) -> None:
        self.name, self.prompt, self.entry, self.target, self.tests = name, prompt, entry, target, tests
        self._shared = shared
        self._converses = prompt.reads(CONVERSATION) and not shared.project.is_on("PROMPTFOO_DISABLE_CONVERSATION_VAR")
        self._as_known_to_prompts = {"id": entry.id, "label": entry.label}

    def __fingerprint__(self) -> Any:
        """A test's variables are its inputs. What else it does to its output belongs to the task."""
        special = [each for each in _handlings(self.tests) if each is not ORDINARY]
        return self.prompt, self.target, special, self._shared.before_each

    def prepare_run(self, scope: RunScope) -> None:
        handlings = _handlings(self.tests)
        targets = [each.target or self.target for each in handlings if each.output is None]
        for provider in {id(target.provider): target.provider for target in targets}.values():
            provider.prepare_run(scope)
        of_tests = [script for each in handlings for script in each.scripts]
        for script in filter(None, (self.prompt.program, self.target.transform, *of_tests)):
            script.prepare()
        self._shared.started = perf_counter()

    def __call__(self, inputs: Any) -> Any:
        """The output, or an awaitable of it if the provider's answer is one."""
        call = self._begin()
        given = call.test.handling.output
        answer = call.target.provider.call(call.request) if given is None else Response(given, cost=0)
        if isinstance(answer, Response):
            return self._end(call, self._note(call, answer))
        return self._end_later(call, answer)

    def request(self, test: Test, late: dict[str, Any]) -> tuple[Rendered, Request]:
        """`late` has the values of the variables that come from earlier tests."""
        handling, prompt, variables = test.handling, self.prompt, test.spec.variables
        if late or handling.variable_scripts or test.spec.late_variables:
            variables = self._variables(test, late)
        try:
            rendered = prompt.render(variables, self._as_known_to_prompts, self._shared.project.templates)
        except TemplateError:
            if handling.output is None:
                raise
            rendered = Rendered(prompt.raw)  # Nothing is sent, so the test need not define the prompt's variables.
        if handling.prefix or handling.suffix:
            prefix, suffix = (each.render(variables) if each else "" for each in (handling.prefix, handling.suffix))
            rendered = with_affixes(rendered, prefix, suffix)
        settings = {**prompt.config, **(rendered.settings or {}), **handling.settings}
        return rendered, Request(rendered.text, variables, settings, test.spec, prompt.label, prompt.raw)

    def _variables(self, test: Test, late: dict[str, Any]) -> dict[str, Any]:
        templates, own = self._shared.project.templates, test.spec.variables
        variables, worked_out = own | late, set(late)
        for name, script in test.handling.variable_scripts.items():
            extra = (self._as_known_to_prompts,) if is_javascript(own[name]) else ()
            variables[name] = _variable_from(name, script.call_sync(name, self.prompt.raw, variables, *extra))
            worked_out.add(name)
        awaited = (test.spec.late_variables or frozenset[str]()) - variables.keys()
        for name, text in own.items():
            referred_to = templates.referred_to(text) if isinstance(text, str) and name not in worked_out else ()
            if missing := awaited.intersection(referred_to):
                raise TemplateError(f"{min(missing)!r} has no value: the test that stores it gave no output.")
            if worked_out.intersection(referred_to):
                others = {key: value for key, value in variables.items() if key != name}
                variables[name] = templates.fill_references(text, others)
        return variables

    def converses(self, test: Test) -> bool:
        return self._converses and not test.spec.options.get("disableConversationVar")

    def _begin(self) -> _Call:
        shared, recorder = self._shared, current_recorder.get()
        assert recorder is not None
        if shared.time_limit and perf_counter() - shared.started > shared.time_limit:
            recorder.scope.stop(reason := f"the run reached `maxEvalTimeMs` ({shared.time_limit:g} s)")
            recorder.refuse(reason)
        test = original = shared.tests[recorder.case_name]
        if shared.before_each:
            test = shared.before_each(test, recorder)
        prompt, request = self.request(test, self._recall(shared.memory, test, recorder) if shared.memory else {})
        recorder.prompt = prompt.messages or prompt.text
        if prompt.messages and prompt.text != chat_text(prompt.messages):
            recorder.attributes["prompt_text"] = prompt.text
        if (variables := request.variables) is not (written := original.spec.variables):
            recorder.attributes["vars"] = {
                key: value for key, value in variables.items() if key not in written or written[key] != value
            }
        target = test.handling.target or self.target
        call = _Call(test, target, prompt, request, recorder, recorder.repeat, perf_counter())
        # The copies of a test with its own `repeat` must not be served each other's cached replies.
        recorder.repeat += original.spec.repeat
        return call

    def _recall(self, memory: Memory, test: Test, recorder: Recorder) -> dict[str, Any]:
        late = memory.stored(self.name, recorder.repeat)
        if self.converses(test):
            late[CONVERSATION] = list(memory.turns(test, self.name, recorder.repeat))
        if test.handling.store_as:
            memory.forget(test.handling.store_as, self.name, recorder.repeat)
        return late

    async def _end_later(self, call: _Call, answer: Awaitable[Response]) -> Any:
        response = self._note(call, await answer)
        if call.target.transform or call.test.handling.transform or call.target.delay or self._shared.delay:
            return await in_thread(self._end, call, response)
        return self._end(call, response)

    def _note(self, call: _Call, response: Response) -> Response:
        """Record what the provider reported. The latency is that of its call alone."""
        recorder, ended = call.recorder, perf_counter()
        reported = response.latency_ms
        latency = recorder.duration(ended - call.started) if reported is None else reported / 1000
        recorder.reported_duration = latency
        if (response.token_usage or response.cost) and not recorder.timed_calls:
            recorder.add_call(_as_model_call(call.target.provider.id, response, latency), call.started, ended)
        fields = msgspec.to_builtins(msgspec.structs.replace(response, output=None, others=None), enc_hook=str)
        recorder.attributes["response"] = (response.others or {}) | fields if response.others else fields
        if latency > (timeout := self._shared.project.timeout) and reported is None:
            recorder.attributes["provider_output"] = response.output
            raise ProviderError(f"{call.target.provider.id} gave no answer within {timeout:g} s.")
        if response.output is None:
            raise ProviderError(f"{call.target.provider.id} gave no output.")
        return response

    def _end(self, call: _Call, response: Response) -> Any:
        handling, memory, output = call.test.handling, self._shared.memory, response.output
        if (pause := call.target.delay or self._shared.delay) and not response.cached:
            time.sleep(pause)
        if memory and self._converses:
            memory.add_turn(call.test, self.name, call.repeat, call.prompt, output, response.metadata)
        if call.target.transform:
            output = self._transformed(call.target.transform, output, call, response)
        if handling.transform:
            before, output = output, self._transformed(handling.transform, output, call, response)
            call.recorder.attributes["provider_output"] = before
        if memory and handling.store_as:
            memory.store(handling.store_as, self.name, call.repeat, output)
        return output

    def _transformed(self, script: Script, output: Any, call: _Call, response: Response) -> Any:
        prompt = {"raw": self.prompt.raw, "label": self.prompt.label, "config": self.prompt.config}
        context = {"vars": call.request.variables, "prompt": prompt, "metadata": response.metadata or {}}
        try:
            return script.call_sync(output, context)
        except BaseException:
            call.recorder.attributes["provider_output"] = output  # It was paid for.
            raise


class AsyncColumn(Column):
    """For a provider that is async, where no script has to run first. It needs no thread."""

    async def __call__(self, inputs: Any) -> Any:
        return await super().__call__(inputs)


def make_column(name: str, prompt: Prompt, entry: ProviderEntry, shared: Shared, tests: list[Test]) -> Column:
    target = target_of(shared.project, entry)
    runs_scripts_first = shared.before_each or prompt.function or shared.project.templates.filters
    is_async = tests and all(
        each.output is None
        and not each.variable_scripts
        and inspect.iscoroutinefunction((each.target or target).provider.call)
        for each in _handlings(tests)
    )
    return (AsyncColumn if is_async and not runs_scripts_first else Column)(name, prompt, entry, target, shared, tests)


def _handlings(tests: list[Test]) -> list[Handling]:
    return list({id(test.handling): test.handling for test in tests}.values())


def _variable_from(name: str, returned: Any) -> Any:
    if not isinstance(returned, dict) or returned.get("error") or returned.get("output") is None:
        problem = returned.get("error") if isinstance(returned, dict) else None
        raise TemplateError(f"The script for {name!r} gave no `output`: {problem or preview(returned)}")
    return returned["output"].strip() if isinstance(returned["output"], str) else returned["output"]


def _as_model_call(name: str, response: Response, latency: float) -> ModelCall:
    tokens = {key: int(count) for key, count in (response.token_usage or {}).items() if isinstance(count, int | float)}
    # With only a total, it is counted as input, so that the totals still add up.
    taken = tokens.get("prompt", tokens["total"] - tokens.get("completion", 0) if "total" in tokens else None)
    usage = Usage(1, taken, tokens.get("completion"), cost=response.cost, unpriced=int(response.cost is None))
    return ModelCall(name, usage, latency, response.finish_reason, truncated=response.finish_reason == "length")
