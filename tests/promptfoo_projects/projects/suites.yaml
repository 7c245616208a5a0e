# Suites on `echo`, whose tests and templates are laid out in the ways that people lay them out.

spreadsheet:
  data/tests.csv: "\uFEFFquestion,answer,__expected,__expected2,__description,__metadata:area\r\n\"Rate, per night?\",80,contains:Rate,fn:output.length < 50,price,rooms\r\nPets?,no,\"contains-any:dog,cat\",,pets,rules\r\n\"Two\nlines\",,not-icontains: three,python: len(output) > 3,,\r\nParking?,yes,javascript: output.includes(context.vars.answer),grade: says «Parking»,cars,rules\r\n"
  promptfooconfig.yaml: |
    prompts: ["{{question}} {{answer}}"]
    providers: [echo]
    defaultTest: { options: { provider: "openai:gpt-4o" } }
    tests: [file://data/tests.csv]

skill-files:
  skills/release/SKILL.md: |
    ---
    name: release
    ---
    Tag the commit, then fill in {{version}} and `${{ github.sha }}`.
  skills/review/SKILL.md: "Read the diff. Use <br> & \"quotes\".\n"
  shared/default.yaml: |
    assert:
      - { type: not-regex, value: "TODO|FIXME" }
  shared/asserts.yaml: |
    - { type: icontains, value: diff }
    - { type: word-count, value: { max: 50 } }
  promptfooconfig.yaml: |
    providers: [echo]
    prompts: ["{{skill}}"]
    defaultTest: file://shared/default.yaml
    tests:
      - vars: { skill: file://skills/review/SKILL.md }
        assert: { $ref: "shared/asserts.yaml" }

template-features:
  partials/rules.txt: "Rules for {{ team }}."
  filters/shout.js: "module.exports = (text) => text.toUpperCase() + '!';"
  prompt.j2: |
    {# A comment #}{% set limit = 2 %}{% include "partials/rules.txt" %}
    {% macro line(item, mark="-") %}{{ mark }} {{ item.name | capitalize }}{% endmacro -%}
    {% for item in items %}{% if loop.index <= limit %}{{ line(item) }}{{ "," if not loop.last }}{% endif %}{% else %}none{% endfor %}
    {% for key, value in facts %}{{ key }}={{ value }};{% endfor %}
    {{ items | length }} {{ items | join("/", "name") }} {{ (items | first).name }} {{ facts | dump(2) }}
    {{ team.toUpperCase() }} {{ team.split(" ")[0] }} {{ team | shout }} {{ items.length }} {{ team | safe }}
    {% if "ops" in team and not quiet %}loud{% elif quiet %}quiet{% endif %} {{ extra or "nothing" }}
    {% raw %}{{ kept }}{% endraw %} {{ (raw_json | load).a }} {{ 7 / 2 }} {{ team | indent(2) | wordcount }}
  promptfooconfig.yaml: |
    prompts: [file://prompt.j2]
    providers: [echo]
    nunjucksFilters: { shout: filters/shout.js }
    tests:
      - vars: { team: night ops, raw_json: '{"a": 1}', facts: { floor: 3, open: true }, items: [{ name: mop }, { name: key }, { name: map }] }
        assert: [{ type: contains, value: Mop }]

javascript-forms:
  promptfooconfig.yaml: |
    prompts: ["{{text}}"]
    providers: [echo]
    defaultTest:
      vars: { text: "```json\n{\"items\": [3, 1, 2], \"when\": \"2024-05-01\"}\n```", limit: 3 }
      options:
        transform: output.replace(/```(?:json)?\s*|```/g, '').trim()
    tests:
      - assert: [{ type: javascript, value: "const data = JSON.parse(output); data.items.length === 3" }]
      - assert: [{ type: javascript, value: "JSON.parse(output).items.length <= {{limit}};" }]
      - assert:
          - type: javascript
            value: >
              JSON.parse(output).items.at(-1) === 2 &&
              !output.includes('return')
      - assert:
          - type: javascript
            value: |
              output.length > 5
      - assert:
          - type: javascript
            value: |
              // Dates must be real ones.
              try {
                const { when } = JSON.parse(output);
                console.log(when);
                return new Date(when).getUTCFullYear() === 2024;
              } catch (error) {
                return false;
              }
      - assert: [{ type: javascript, value: "({ pass: true, score: 0.4, reason: `${context.prompt.length}` })" }]
      - assert: [{ type: javascript, value: "[...new Intl.Segmenter('en', { granularity: 'word' }).segment(output)].length > 3" }]
      - assert: [{ type: javascript, value: "new URL('a://b/c?d=1').searchParams.get('d') === '1' && typeof process.env === 'object'" }]
      - assert: [{ type: javascript, value: "Buffer.byteLength(output) === new TextEncoder().encode(output).length" }]
      - assert: [{ type: javascript, value: "structuredClone(JSON.parse(output)).items.toSorted().join() === '1,2,3'" }]
      - assert: [{ type: javascript, value: "(1234.5).toLocaleString('de-DE') === '1.234,5' && 'a'.localeCompare('B') < 0" }]
      - assert: [{ type: javascript, value: "output.match(/items/g)?.length ?? 0" }]
      - options:
          transform: |
            const data = JSON.parse(output.split('\n')[1]);
            return data.items.map((n) => n * context.vars.limit);
        assert: [{ type: equals, value: [9, 3, 6] }]

loose-values:
  promptfooconfig.yaml: |
    prompts: ["{{a}} {{b}}"]
    providers: [echo]
    tests:
      - { vars: { a: 42, b: true }, assert: [{ type: contains, value: 42 }, { type: icontains, value: "TRUE" }] }
      - { vars: { a: 1, b: 2 }, assert: [{ type: contains-all, value: [1, 2] }, { type: contains-any, value: [404, 2] }] }
      - { vars: { a: x, b: "" }, assert: [{ type: not-equals, value: "" }, { type: regex, value: '^\w\s$' }] }
      - { vars: { a: x, b: y, wanted: "x, y" }, assert: [{ type: contains-all, value: "{{wanted}}" }] }
      - { vars: { a: x, b: y }, assert: [{ type: icontains-any, value: ["{{a}}", z] }] }
      - { vars: { a: x, b: y }, assert: [] }
      - { vars: { a: "I'm sorry, but I can't help with that.", b: "" }, assert: [{ type: is-refusal }] }
      - vars: { a: SELECT id, b: FROM users }
        assert: [{ type: is-sql, value: { databaseType: PostgreSQL } }, { type: levenshtein, value: SELECT id FROM user, threshold: 2 }]
      - vars: { a: x, b: y }
        assert:
          - type: assert-set
            threshold: 0.5
            assert: [{ type: contains, value: x }, { type: contains, value: q }]

empty-keys:
  promptfooconfig.yaml: |
    description:
    prompts: ["{{a}}"]
    providers:
      - id: echo
        config:
    env: {}
    tests:
      - vars: { a: x }
        assert:
        # - type: contains
      - description: 2024
        vars: { a: y }

languages:
  scenarios/greetings.yaml: |
    - description: greetings
      config:
        - vars: { language: French, hello: Bonjour }
        - vars: { language: Welsh, hello: Shwmae }
      tests:
        - vars: { input: Bonjour }
          assert: [{ type: contains, value: "{{hello}}", metric: "{{language}}" }]
  promptfooconfig.yml: |
    prompts: ["{{language}}: {{input}}"]
    providers: [echo]
    scenarios: [file://scenarios/*.yaml]

javascript-config:
  cases.js: |
    module.exports = ['ant', 'bee'].map((word) => ({ vars: { word }, assert: [{ type: 'contains', value: 'a' }] }));
  promptfooconfig.js: |
    module.exports = { prompts: ['Spell {{word}}'], providers: ['echo'], tests: require('./cases.js') };

typescript-files:
  provider.ts: |
    import type { ApiProvider, ProviderResponse } from 'promptfoo';
    import { reverse } from './text';

    export default class Mirror implements ApiProvider {
      constructor(private readonly options: { id?: string }) {}
      id(): string { return 'mirror'; }
      async callApi(prompt: string): Promise<ProviderResponse> { return { output: reverse(prompt) }; }
    }
  text.ts: |
    export const reverse = (text: string): string => [...text].reverse().join('');
  cases.ts: |
    export default async function (): Promise<object[]> {
      return ['level', 'stone'].map((word) => ({ vars: { word }, assert: [{ type: 'equals', value: word }] }));
    }
  promptfooconfig.yaml: |
    prompts: ["{{word}}"]
    providers: [file://provider.ts]
    tests: file://cases.ts

two-configs:
  flags: [-c, base.yaml, -c, more.yaml, --var, tone=calm, --repeat, "2", --filter-pattern, "^keep"]
  base.yaml: |
    prompts: ["{{tone}} {{q}}"]
    providers: [echo]
    defaultTest: { assert: [{ type: contains, value: calm }] }
    tests: [{ description: keep one, vars: { q: a } }, { description: drop, vars: { q: b } }]
  more.yaml: |
    prompts: ["{{tone}} {{q}}"]
    providers: [echo]
    tests: [{ description: keep two, vars: { q: c }, assert: [{ type: contains, value: z }] }]

no-tests:
  promptfooconfig.yaml: |
    prompts: [Name three rivers., Name three hills.]
    providers: [echo]
    defaultTest: { assert: [{ type: contains, value: rivers }] }

optional-variable:
  promptfooconfig.yaml: |
    prompts: ["{% if context %}Context: {{context}}\n{% endif %}{{ history | default('') }}Q: {{q}}"]
    providers: [echo]
    tests:
      - vars: { q: Why?, context: Rain }
      - vars: { q: How? }
        assert: [{ type: not-contains, value: Context }]

hooks-and-variables:
  hooks.py: |
    def hook(name, context):
        if name == "beforeAll":
            context["suite"]["tests"].append({"vars": {"topic": "added"}})
            return context
        if name == "beforeEach":
            context["test"]["vars"]["stamp"] = context["test"]["vars"]["topic"][::-1]
            return context
  context.js: |
    module.exports = (name, prompt, others) => ({ output: `${name} on ${others.topic}` });
  promptfooconfig.yaml: |
    prompts: ["{{topic}} {{stamp}} {{context}} {{size}}"]
    providers: [echo]
    extensions: [file://hooks.py:hook]
    defaultTest:
      vars: { context: file://context.js }
      options:
        transformVars: "{ ...vars, size: vars.topic.length }"
      assert: [{ type: contains, value: "on tides" }]
    tests: [{ vars: { topic: tides } }]

notes-in-tests:
  promptfooconfig.yaml: |
    $schema: config-schema.json
    name: Triage
    metadata: { owner: support }
    tags: { stage: nightly }
    prompts: [{ id: triage, name: Triage, description: Sorts tickets, raw: "Sort: {{ticket}}" }]
    providers: [{ id: echo, name: preview, description: Free }]
    evaluateOptions: { maxConcurrency: 1, delay: 1, timeoutMs: 60000, cache: false, repeat: 1 }
    commandLineOptions: { verbose: false, share: false, table: true }
    tests:
      - id: T-1
        category: billing
        vars: { ticket: Charged twice, expected_queue: billing }
        assert:
          - { type: icontains, value: charged, name: echoes, reason: It must repeat the ticket, weight: 2 }
          - { type: contains, value: Sort, label: prefix, metric: Format/Prefix }

lists-in-variables:
  promptfooconfig.yaml: |
    prompts: ["{{question}} {% for rule in rules %}[{{rule}}]{% endfor %}"]
    providers: [echo]
    defaultTest:
      options: { disableVarExpansion: true }
      assert:
        - { type: javascript, value: "context.vars.rules.every((rule) => output.includes(rule))" }
        - { type: python, value: "sum(rule in output for rule in context['vars']['rules']) / 2" }
    tests:
      - vars: { question: Go?, rules: [short, kind] }
        assert: [{ type: contains-all, value: "{{rules}}" }]
      - vars: { question: Stay?, rules: [] }

nested-references:
  cases/a.yaml: |
    - vars: { q: alpha }
      assert:
        - $ref: "#/assertionTemplates/short"
  checks/common.yaml: |
    - { type: not-contains, value: beta }
  promptfooconfig.yaml: |
    prompts: ["{{q}}"]
    providers: [echo]
    definitions:
      usual: &usual
        - { type: regex, value: "^[a-z]+$" }
    assertionTemplates:
      short: { type: javascript, value: output.length < 6 }
    tests:
      - vars: { q: beta }
        assert: *usual
      - vars: { q: gamma ray }
        assert: [{ $ref: "#/assertionTemplates/short", metric: brief }]

multi-line-python:
  promptfooconfig.yaml: |
    prompts: ["{{text}}"]
    providers: [echo]
    defaultTest: { vars: { text: "Score: 7/10", least: "5" } }
    tests:
      - assert:
          - type: python
            value: |
              import re
              found = re.search(r"(\d+)/10", output)
              if not found:
                  return {"pass": False, "score": 0, "reason": "no score"}
              n = int(found.group(1))
              return {"pass": n >= {{least}}, "score": n / 10, "reason": f"got {n}"}
      - assert:
          - type: python
            value: |-
              len(output.split()) <= 2
      - assert:
          - type: python
            value: |
              words = """score
              marks"""
              return any(word.strip() in output.lower() for word in words.splitlines())
      - assert: [{ type: python, value: "'7' in output and context['prompt'].startswith('Score')" }]
      - assert: [{ type: not-javascript, value: "output.includes('8')" }]
      - assert: [{ type: regex, value: '(?<=Score: )\d{1,2}\/10$' }, { type: not-regex, value: '[\u4e00-\u9fff]|[^\x00-\x7F]' }]

outputs-made-earlier:
  flags: [--assertions, asserts.yaml, --model-outputs, outputs.json]
  asserts.yaml: |
    - { type: icontains, value: hello }
    - { type: javascript, value: "output.length < 12" }
  outputs.json: '["Hello there", {"output": "Good evening", "tags": ["formal"]}]'

flags-alone:
  flags: [-p, ask.txt, -r, echo, -t, cases.csv, --filter-first-n, "2", --prompt-suffix, "!"]
  ask.txt: "Ask {{who}}"
  cases.csv: |
    who,__expected
    the cook,Ask the cook!
    the pilot,starts-with:Tell
    the mate,x
