# Teams that test their own application, over HTTP or through a script.

course-assistant:
  promptfooconfig.yaml: |
    description: Questions to the course assistant
    providers:
      - id: https
        config:
          url: "{{ env.SERVER }}/api/"
          method: POST
          headers: { Content-Type: application/json }
          body: |
            {
              "question": "{{ question }}"{% if link %},
              "link": "{{ link }}"{% endif %}
            }
          transformResponse: json
    defaultTest:
      options:
        provider:
          id: https
          config:
            url: "{{ env.SERVER }}/v1/chat/completions"
            method: POST
            headers: { Content-Type: application/json }
            body: |
              {"model": "gpt-4o-mini", "messages": [
                {"role": "system", "content": "Grade the output. Reply in JSON."},
                {"role": "user", "content": "Output: {{ output }}\n\nRubric: {{ rubric }}"}]}
            transformResponse: json.choices[0].message.content
      assert:
        - type: is-json
          value:
            type: object
            required: [answer, sources]
            properties:
              sources: { type: array, items: { type: object, required: [title, text] } }
    tests:
      - vars: { question: When is the "early" ferry?, link: "notes/week-1" }
        assert:
          - { type: llm-rubric, transform: output.answer, value: says «ferry» }
          - { type: contains, transform: JSON.stringify(output.sources), value: Fares }
      - vars:
          question: |
            Two lines,
            and a \ backslash
        assert:
          - { type: llm-rubric, transform: output.answer, value: says «tram» }
    writeLatestResults: true
    commandLineOptions: { cache: true }

retrieval-chat:
  .env: |
    # Local settings
    export APP_USER="qa team"
    APP_MODE=blocking # or streaming
  promptfooconfig.yaml: |
    prompts: ['{{query}}']
    providers:
      - id: http
        label: chat
        config:
          url: '{{ env.SERVER }}/chat'
          method: post
          body:
            inputs: {}
            query: '{{prompt}}'
            mode: '{{ env.APP_MODE }}'
            user: '{{ env.APP_USER }}'
            top_k: '{{ top_k | default(3) }}'
            history: '{{ history | default([]) | dump }}'
            conversation: '{{ conversation_id }}'
          transformResponse: |
            {
              output: json.answer + ' ' + JSON.stringify(json.sent),
              metadata: { titles: json.sources.map((each) => each.title) }
            }
    defaultTest:
      vars: { conversation_id: "" }
      assert:
        - { type: latency, threshold: 600000 }
        - type: javascript
          value: context.providerResponse.metadata.titles.includes('Fares')
    tests:
      - vars: { query: When does it leave?, top_k: 5 }
        assert:
          - { type: regex, value: "leaves at (nine|9)" }
          - { type: javascript, value: "context.metadata?.titles?.length === 2" }
      - vars:
          query: '{"looks": "like JSON"}'
          history: [{ role: user, content: Hello }]
        assert:
          - { type: not-icontains-any, value: [ferry, boat] }

streaming-chat:
  events.js: |
    module.exports = (json, text) =>
      text.split('\n').filter((line) => line.startsWith('data: {')).map((line) => JSON.parse(line.slice(6)).delta).join('');
  promptfooconfig.yaml: |
    prompts: ["{{message}}"]
    providers:
      - id: "{{env.SERVER}}/stream"
        label: from a file
        config: { method: POST, body: { message: "{{prompt}}" }, transformResponse: file://events.js }
      - id: http
        label: inline
        config:
          url: "{{env.SERVER}}/stream"
          method: POST
          body: { message: "{{prompt}}" }
          transformResponse: |
            (json, text) => {
              let whole = '';
              for (const line of String(text || '').split(/\r?\n/)) {
                try { whole += JSON.parse(line.replace(/^data: /, '')).delta; } catch {}
              }
              return whole.trim();
            }
      - id: http
        label: counted
        config:
          url: "{{env.SERVER}}/stream"
          method: POST
          body: { message: "{{prompt}}" }
          responseParser: "`${text.match(/data:/g).length} events`"
    tests:
      - vars: { message: Où est la gare ? }
        assert: [{ type: contains, value: gare }]

search-by-query:
  promptfooconfig.yaml: |
    providers:
      - id: http
        label: in the address
        config: { url: "{{env.SERVER}}/find?q={{prompt | urlencode}}&lang={{lang}}", method: GET, transformResponse: decodeURIComponent(json.path) }
      - id: http
        label: form
        config:
          url: "{{env.SERVER}}/form"
          method: POST
          headers: { content-type: application/x-www-form-urlencoded }
          body: "q={{prompt | urlencode}}&lang={{lang}}"
          transformResponse: json.sent
      - id: http
        label: dumped
        config:
          url: "{{env.SERVER}}/ask"
          method: POST
          headers: { Content-Type: application/json }
          body: '{"q": {{ prompt | dump }}, "n": {{ n }}}'
          sessionParser: data.headers['x-session']
          timeout: 30000
          maxRetries: 1
          transformResponse: json.sent
    tests:
      - vars: { prompt: fish & chips, lang: en, n: 2 }
        assert: [{ type: icontains, value: CHIPS }]

node-provider:
  package.json: '{"type": "module"}'
  evals/rates.json: '{"EUR": 1.1}'
  evals/money.js: |
    export const money = (amount) => amount.toLocaleString('en-US', { minimumFractionDigits: 2 });
  evals/provider.mjs: |
    import { readFile } from 'node:fs/promises';
    import { money } from './money.js';

    export default class Invoices {
      constructor(options) { this.config = options.config; }
      id() { return 'invoices'; }
      async callApi(prompt, context) {
        const rates = JSON.parse(await readFile(new URL('./rates.json', import.meta.url), 'utf8'));
        const reply = await fetch(`${process.env.SERVER}/ask`, { method: 'POST', body: JSON.stringify({ prompt }) });
        const { sent } = await reply.json();
        console.log('asked', sent.prompt);
        return {
          output: `${sent.prompt}: ${money(context.vars.total * rates.EUR)} ${this.config.currency} (${context.test.description})`,
          metadata: { tools: ['convert'] },
          tokenUsage: { total: 7, prompt: 4, completion: 3 },
        };
      }
    }
  evals/called.cjs: |
    module.exports = function (output, { config, providerResponse }) {
      const pass = providerResponse.metadata.tools.includes(config.tool);
      return { pass, score: Number(pass), reason: config.tool };
    };
  evals/digits.js: |
    export const grouped = (output) => /\d,\d{3}/.test(output);
    export function short(output, context) { return output.length < context.vars.total; }
  promptfooconfig.yaml: |
    prompts: ["{{prompt}}"]
    providers:
      - { id: file://./evals/provider.mjs, label: invoices, config: { currency: USD } }
    evaluateOptions: { maxConcurrency: 2, showProgressBar: false }
    defaultTest:
      options: { timeout: 120000 }
    tests:
      - description: converts
        vars: { prompt: Total, total: 1200 }
        assert:
          - { type: javascript, value: file://evals/called.cjs, config: { tool: convert } }
          - { type: javascript, value: "file://evals/digits.js:grouped" }
          - { type: javascript, value: "file://evals/digits.js:short" }
          - { type: javascript, value: "output.includes((1320).toLocaleString('en-US'))" }
      - description: looks up
        vars: { prompt: Vendor, total: 3 }
        assert:
          - { type: javascript, value: file://evals/called.cjs, config: { tool: search } }
          - { type: contains, value: 3 }

python-package:
  flags: [-c, evals/promptfooconfig.yaml]
  shop/__init__.py: ""
  shop/router.py: |
    from dataclasses import dataclass

    @dataclass
    class Route:
        queue: str
        urgent: bool

    def route(text):
        return Route("billing" if "charge" in text else "general", "!" in text)
  evals/provider.py: |
    from __future__ import annotations
    import asyncio, dataclasses, json, logging, os, sys
    sys.path.insert(0, os.path.join(os.path.dirname(__file__), ".."))
    from shop.router import route
    logging.basicConfig(level=logging.INFO)

    async def ask(prompt):
        await asyncio.sleep(0)
        return route(prompt)

    def call_api(prompt, options, context):
        print("routing", prompt)
        found = dataclasses.asdict(asyncio.run(ask(prompt)))
        return {"output": json.dumps({**found, "tier": options.get("config", {}).get("tier"), "id": context["test"]["metadata"]["id"]})}

    if __name__ == "__main__":
        sys.exit(call_api(sys.argv[1], {}, {}))
  evals/checks/queue.py: |
    import json

    def get_assert(output, context):
        got, wanted = json.loads(output), context["vars"]["expected"]
        parts = [{"pass": got[key] == value, "score": float(got[key] == value), "reason": key} for key, value in wanted.items()]
        return {"pass_": all(part["pass"] for part in parts), "score": sum(part["score"] for part in parts) / len(parts),
                "reason": "fields", "component_results": parts, "namedScores": {"fields": len(parts)}}
  evals/cases.json: |
    [{"vars": {"text": "A double charge!", "expected": {"queue": "billing", "urgent": true}}, "metadata": {"id": 1}},
     {"vars": {"text": "Opening hours?", "expected": {"queue": "billing", "urgent": false}}, "metadata": {"id": 2}}]
  evals/promptfooconfig.yaml: |
    prompts: "{{text}}"
    providers:
      - id: "python:provider.py"
        config: { tier: gold, pythonExecutable: python3, timeout: 60000, workers: 1 }
    defaultTest:
      assert:
        - { type: python, value: file://checks/queue.py, metric: routing }
        - type: python
          value: |
            import re
            data = json.loads(output)
            def known(queue):
                return re.fullmatch(r"billing|general", queue) is not None
            return known(data["queue"]) and data["id"] == context["test"]["metadata"]["id"]
        - type: python
          value: all(key in output for key in ["queue", "urgent"])
          weight: 0.5
    tests: cases.json

shell-provider:
  run.sh: |
    printf '%s' "$1" | tr a-z A-Z
  promptfooconfig.yaml: |
    prompts: ["say {{word}}"]
    providers: ["exec: sh ./run.sh", {id: "exec:sh -c 'echo \"$0\"'", label: quoted}]
    tests:
      - vars: { word: "it's $HOME" }
        assert: [{ type: contains, value: "IT'S" }]

anchored-gateway:
  tests/core/greeting.yaml: |
    description: one test in a file
    vars: { ask: Greet the harbour }
    assert: [{ type: llm-rubric, value: says «harbour» }]
  promptfooconfig.yaml: |
    _gateway: &gateway
      method: POST
      url: "{{ env.GATEWAY or env.SERVER }}/v1/chat/completions"
      headers: { Content-Type: application/json, Authorization: "Bearer {{ env.OPENROUTER_API_KEY }}" }
      transformResponse: json.choices[0].message.content
    x-messages: &messages
      - { role: system, content: "Follow {{ guide }}" }
      - { role: user, content: "{{ ask }}" }
    providers:
      - id: https:vendor/large
        config: { <<: *gateway, body: { model: vendor/large, messages: *messages }, responseTimeout: 30000 }
    prompts: ["{{ ask }}"]
    defaultTest:
      vars: { guide: the guide }
      options:
        provider:
          id: https:vendor/grader
          config: { <<: *gateway, body: { model: vendor/small, messages: [{ role: user, content: "{{ prompt }}" }] } }
        rubricPrompt: |
          Asked: {{ ask | length }} letters. Answer: {{ output }}
          Rubric: {{ rubric }}
          Reply with {"pass": true|false, "score": 0.0, "reason": "..."}
    tests: [file://tests/core/*.yaml]

options-per-test:
  app.py: |
    import json

    def call_api(prompt, options, context):
        seen = {"base": options["config"].get("mode"), "test": context["prompt"]["config"]["mode"], "label": context["prompt"]["label"]}
        return {"output": json.dumps(seen, sort_keys=True)}
  judge.py: |
    import json

    def call_api(prompt, options, context):
        text = " ".join(each["content"] for each in json.loads(prompt))
        return {"output": {"pass": "thorough" in text, "score": 0.75, "reason": "read it"}}
  cases.py: |
    def generate_tests(config=None):
        return [{"vars": {"n": 1}, "options": {"mode": "thorough"}, "assert": [{"type": "llm-rubric", "value": "Is it done?"}]}]
  promptfooconfig.yaml: |
    prompts: [{ raw: "Job {{n}}", label: current, config: { depth: 2 } }]
    providers: [{ id: file://app.py, config: { mode: quick } }]
    defaultTest: { options: { provider: file://judge.py } }
    tests: file://cases.py:generate_tests

script-that-reads-files:
  flags: [-c, evals/promptfooconfig.yaml]
  evals/prompts/system.txt: Be exact.
  evals/prompt.js: |
    const fs = require('fs');
    const path = require('path');
    module.exports = async ({ vars, provider }) =>
      JSON.stringify([
        { role: 'system', content: fs.readFileSync(path.join(__dirname, 'prompts/system.txt'), 'utf8') },
        { role: 'user', content: `${vars.q} (${provider.label})` },
      ]);
  evals/provider.js: |
    const { execFileSync } = require('child_process');
    class Cli {
      constructor(options) { this.providerId = options.id || 'cli'; this.label = options.label; }
      id = () => this.providerId;
      callApi = async (prompt) => ({ output: execFileSync(process.execPath, ['-p', 'process.argv[1].length', prompt], { encoding: 'utf8' }).trim(), cost: 0.001 });
    }
    module.exports = Cli;
  evals/expected/a.json: '{"least": 10}'
  evals/promptfooconfig.yaml: |
    prompts: [prompt.js]
    providers: [{ id: provider.js, label: cli }]
    tests:
      - vars: { q: How long?, golden: file://expected/a.json }
        assert:
          - { type: javascript, value: "Number(output) > JSON.parse(context.vars.golden).least" }
          - { type: cost, threshold: 0.002 }
          - type: javascript
            value: |
              const fs = process.mainModule ? process.mainModule.require('fs') : null;
              return fs === null || fs.existsSync('evals/expected/a.json');

function-provider:
  provider.cjs: |
    module.exports = class {
      id() { return 'lookup'; }
      async callApi(prompt, { vars }) {
        if (!vars.known) return { error: 'unknown product' };
        return { output: { answer: prompt, passages: ['in stock', 'ships today'], confidence: 0.8 } };
      }
    };
  promptfooconfig.yaml: |
    prompts: ["{{q}}"]
    providers: [file://provider.cjs]
    tests:
      - vars: { q: lamp, known: true }
        assert:
          - { type: contains, value: lamp, transform: output.answer }
          - { type: contains-all, value: [in stock], transform: output.passages }
          - { type: equals, value: 0.8, transform: output.confidence }
          - { type: javascript, value: output.confidence, threshold: 0.9 }
          - { type: regex, value: '"confidence":\s*0\.\d' }
      - vars: { q: sofa, known: false }

typescript-monorepo:
  flags: [-c, evals/promptfooconfig.yaml]
  src/review/index.ts: |
    export enum Verdict { Approve = 'approve', Reject = 'reject' }
    export interface Review { verdict: Verdict }
    export const schema = () => ({ type: 'object', required: ['verdict'] });
  evals/prompt.ts: |
    import { Review, Verdict } from '../src/review';
    export function build({ vars }: { vars: Record<string, string> }): string {
      const review: Review = { verdict: vars.diff.includes('eval(') ? Verdict.Reject : Verdict.Approve };
      return JSON.stringify(review);
    }
  evals/checks.ts: |
    import { Verdict } from '../src/review/index.js';
    export const approves = (output: string): boolean => JSON.parse(output).verdict === Verdict.Approve;
  evals/promptfooconfig.yaml: |
    prompts: [{ id: "file://prompt.ts:build", label: reviewer }]
    providers: [echo]
    defaultTest:
      assert:
        - { type: is-json, value: "file://../src/review/index.ts:schema" }
        - { type: javascript, value: "file://./checks.ts:approves" }
    tests: [{ vars: { diff: "+ return 1" } }, { vars: { diff: "+ eval(x)" } }]

judge-in-javascript:
  judge.js: |
    module.exports = class Judge {
      id() { return 'judge'; }
      async callApi(prompt) {
        const messages = JSON.parse(prompt);
        const pass = messages.at(-1).content.includes('kettle');
        return { output: '```json\n' + JSON.stringify({ reason: messages[0].role, pass, score: pass ? 0.9 : 0.1 }) + '\n```' };
      }
    };
  cases.js: |
    module.exports = ['kettle', 'toaster'].map((thing) => ({ vars: { thing, 'arg_max-size': '3' }, assert: [{ type: 'llm-rubric', value: 'It boils water.' }] }));
  promptfooconfig.yaml: |
    prompts: ["Use the {{thing}}"]
    providers: [echo]
    defaultTest: { options: { provider: { id: file://judge.js } } }
    tests: file://./cases.js
