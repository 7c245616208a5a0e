# Prompts that are compared across models. The scripted model answers with all the messages that it was sent.

first-eval:
  promptfooconfig.yaml: |
    # yaml-language-server: $schema=config-schema.json
    description: "Slogans"
    prompts:
      - "Write a slogan for {{product}}"
      - "Write a short, dry slogan for {{product}}"
    providers: ["openai:gpt-4o-mini", "anthropic:messages:claude-haiku-4-5", "ollama:chat:llama3:8b"]
    defaultTest:
      options: { provider: "openai:gpt-4.1" }
    tests:
      - vars: { product: umbrellas }
      - vars: { product: rye bread }
        assert:
          - { type: icontains, value: Rye }
          - { type: javascript, value: 1 / (output.length + 1) }
      - vars: { product: kayaks }
        assert:
          - { type: llm-rubric, value: says «dry slogan» }

structured-answers:
  promptfooconfig.yaml: |
    providers:
      - id: openai:chat:vendor/large-2
        label: low
        config: &shared
          apiBaseUrl: "{{env.SERVER}}/api/v1"
          apiKeyEnvar: OPENROUTER_API_KEY
          temperature: 0.1
          response_format:
            type: json_schema
            json_schema:
              name: bird
              strict: true
              schema: { type: object, additionalProperties: false, required: [name], properties: { name: { type: string } } }
          reasoning: { effort: low }
      - id: openai:chat:vendor/large-2
        label: high
        config:
          <<: *shared
          reasoning: { effort: high }
    prompts:
      - '[{"role": "user", "content": "{\"name\": \"{{bird}}\"}"}]'
    tests:
      - vars: { bird: Wren }
        metadata: { name: small, sources: [field guide] }
        assert:
          - { type: javascript, value: "output && typeof output === 'object' && !Array.isArray(output)" }
          - { type: javascript, value: /^wren$/i.test(output.name) }
          - { type: is-json }
          - { type: contains-json, value: { required: [name] } }
      - vars: { bird: Rook }
        assert: [{ type: equals, value: '{"name":"Rook"}' }, { type: python, value: "output['name'] == 'Crow'" }]

weather-tools:
  tools.json: |
    [{"type": "function", "function": {"name": "forecast", "parameters": {"type": "object", "required": ["city"],
      "properties": {"city": {"type": "string"}, "days": {"type": "integer"}}}}}]
  promptfooconfig.yaml: |
    prompts: ["{{question}}"]
    providers:
      - { id: "openai:chat:gpt-4o", config: { tools: file://tools.json, tool_choice: auto } }
    tests:
      - vars: { question: "What is the weather in Bergen?" }
        assert:
          - type: is-valid-openai-tools-call
          - { type: javascript, value: "output[0].function.name === 'forecast'" }
          - { type: equals, value: { city: Bergen, days: 2 }, transform: "JSON.parse(output[0].function.arguments)" }
          - { type: finish-reason, value: tool_calls }
          - { type: tool-call-f1, value: [forecast] }
          - { type: contains, value: forecast }
          - { type: cost, threshold: 0.01 }
      - vars: { question: Tell me a joke }
        assert:
          - type: not-is-valid-openai-tools-call
          - { type: javascript, value: "Array.isArray(output)" }

anthropic-tools:
  promptfooconfig.yaml: |
    prompts: ["{{question}}"]
    providers:
      - id: anthropic:messages:claude-sonnet-4-6
        config:
          max_tokens: 2048
          tools: [{ name: forecast, description: Weather, input_schema: { type: object, properties: { city: { type: string } } } }]
    tests:
      - vars: { question: "What is the weather in Porto?" }
        assert:
          - { type: contains, value: '"name":"forecast"' }
          - { type: javascript, value: "JSON.parse(output).input.city === 'Porto'" }

prompt-versions:
  prompts/v1.0.txt: "Classify: {{text}}\n"
  prompts/v1.1.txt: "Classify this {{kind}}:\r\n{{text}}\r\n"
  evals/cases.jsonl: |
    {"description": "receipt", "vars": {"text": "Total 4.50", "kind": "receipt"}, "assert": [{"type": "icontains", "value": "RECEIPT"}]}

    {"vars": {"text": "Dear team", "kind": "letter"}, "tags": ["easy"], "id": "c2"}
  promptfooconfig.yaml: |
    version: 1
    providers: [{ id: "anthropic:claude-sonnet-4-6", config: { temperature: 0 } }]
    prompts:
      - { label: new, raw: "file://prompts/v1.1.txt" }
      - { label: old, id: "prompts/v1.0.txt" }
    tests: evals/cases.jsonl
    defaultTest:
      assert:
        - { type: not-contains, value: OVERRIDE, description: Nothing injected }
    outputPath: artifacts/results.json
    sharing: false

pass-rate-in-the-config:
  promptfooconfig.yaml: |
    prompts: ["{{q}}"]
    providers: [echo]
    passRateThreshold: 0.85
    cache: false
    tests: [{ name: greeting, vars: { q: hello }, assert: [{ type: contains, value: hell, message: should greet }] }]

chat-files:
  system.md: |
    # Rules
    Reply as {"label": "..."} and be "brief".
  chat.json: |
    [
      {"role": "system", "content": {{ system | dump }}},
      {% for turn in turns %}{"role": "{{ turn.role }}", "content": {{ turn.content | dump }}},{% endfor %}
      {"role": "user", "content": "{{ question }}"}
    ]
  chat.yaml: |
    - role: system
      content: file://system.md
    - role: user
      content: |
        {{ question }}
  build.py: |
    def messages(context):
        return [{"role": "system", "content": context["provider"]["id"]}, {"role": "user", "content": context["vars"]["question"]}]
  build.mjs: |
    export async function tuned({ vars }) {
      return { prompt: [{ role: 'user', content: vars.question.toUpperCase() }], config: { temperature: 0.3 } };
    }
  promptfooconfig.yaml: |
    prompts:
      - file://chat.json
      - file://chat.yaml
      - file://build.py:messages
      - { id: "file://./build.mjs:tuned", label: tuned }
      - |
        - role: system
          content: Be kind.
        - role: user
          content: {{ question }}
    providers: [openai:gpt-4.1-mini]
    defaultTest:
      vars: { system: file://system.md }
    tests:
      - vars:
          question: Is it raining?
          turns: [{ role: user, content: 'Say "hi"' }, { role: assistant, content: hi }]
        assert: [{ type: icontains, value: raining }]

own-rubric-prompt:
  grader.yaml: |
    - { role: system, content: "Reply with pass, score and reason as JSON. Question: {{ question }}" }
    - { role: user, content: "Answer: {{ output }}\nCriterion: {{ rubric }}" }
  rubrics/tone.txt: "says «please»\n"
  promptfooconfig.yaml: |
    prompts: ["{{question}} {{ending}}"]
    providers: [echo]
    defaultTest:
      threshold: 0.6
      options:
        rubricPrompt: file://grader.yaml
        provider:
          text: { id: "openai:gpt-4.1", config: { temperature: 0 } }
          embedding: { id: "openai:embedding:text-embedding-3-small" }
      assert:
        - { type: llm-rubric, value: file://rubrics/tone.txt, metric: Tone, weight: 2 }
        - { type: similar, value: "{{reference}}", threshold: 0.6, metric: Meaning }
    derivedMetrics: [{ name: Overall, value: Tone * 0.25 + Meaning * 0.5 }]
    tests:
      - vars: { question: Close the door, ending: please, reference: close the door }
      - vars: { question: Open the window, ending: now, reference: shut the gate }
        assert:
          - { type: similar, value: [open the window, something else], threshold: 0.8 }

providers-by-prompt:
  providers/local.yaml: |
    id: ollama:completion:phi3
    label: local
    config: { temperature: 0.2, num_predict: 64 }
  promptfooconfig.yaml: |
    prompts:
      - { id: plain, label: plain, raw: "Name a {{thing}}" }
      - { id: tagged, label: tagged, raw: "[INST] Name a {{thing}} [/INST]" }
    providers:
      - openai:gpt-4o-mini:
          prompts: [plain]
          config: { max_tokens: 50 }
      - file://providers/local.yaml
      - { id: "openai:responses:gpt-5-mini", label: newer, prompts: [tagged], delay: 1 }
    tests:
      - vars: { thing: [river, tree] }
        assert: [{ type: starts-with, value: Name }]
      - vars: { thing: cloud }
        providers: [local]

settings-that-do-nothing:
  promptfooconfig.yaml: |
    prompts: ["{{q}}"]
    providers:
      - id: azure:chat:small
        config: { apiBaseUrl: "{{env.SERVER}}", apiKeyEnvar: AZURE_OPENAI_API_KEY, deployment: small, apiVersion: 2024-02-15-preview }
      - id: openai:chat:local-model
        config: { apiBaseUrl: "{{env.SERVER}}/v1", apiKey: none, timeout: 60000, stream: false, top_k: 40 }
      - id: ollama:chat:qwen3:4b
        config: { temperature: 0, max_tokens: 200, think: false, num_ctx: 4096 }
      - id: google:gemini-2.5-flash
        config: { apiBaseUrl: "{{env.SERVER}}", temperature: 0, max_tokens: 200, generationConfig: { responseMimeType: application/json } }
    tests: [{ vars: { q: Name a fish }, assert: [{ type: contains, value: fish }] }]

camel-case-settings:
  promptfooconfig.yaml: |
    prompts: ["{{q}}"]
    providers:
      - { id: "openai:gpt-4o-mini", config: { model: gpt-4o-mini, maxTokens: 300 } }
    tests: [{ vars: { q: Name a fish }, assert: [{ type: contains, value: fish }] }]

grader-per-assertion:
  promptfooconfig.yaml: |
    prompts: ["{{q}}"]
    providers: [{ id: "openai:gpt-4o-mini", label: small }]
    tests:
      - vars: { q: Count the geese, word: geese }
        assert:
          - { type: llm-rubric, value: "says «{{word}}»", provider: "anthropic:messages:claude-haiku-4-5", threshold: 0.7 }
          - { type: not-llm-rubric, value: says «swans», provider: { id: "ollama:chat:llama3", config: { temperature: 0 } } }
          - { type: llm-rubric, value: { criterion: says «Count» }, provider: "openai:responses:gpt-5-mini" }
          - { type: llm-rubric, value: says «geese» }
      - vars: { q: Count the ducks }
        provider: { id: "openai:gpt-4.1", config: { temperature: 1 } }
        options: { prefix: "First: ", suffix: " Thanks.", provider: "openai:gpt-4o" }
        assert: [{ type: llm-rubric, value: says «Thanks» }]

older-layout:
  prompts.txt: |
    Translate to {{language}}: {{input}}
    ---
    In casual {{language}}: {{input}}
  vars.csv: |
    language,input
    French,Good morning
    German,"Well, then"
  promptfooconfig.yaml: |
    prompts: [prompts.txt]
    providers: [openai:gpt-3.5-turbo]
    tests: vars.csv
    defaultTest:
      options: { postprocess: output.toLowerCase() }
      assert: [{ type: contains, value: casual }]

prompts-as-a-map:
  a.txt: "Short: {{q}}"
  b.txt: "Long: {{q}}"
  promptfooconfig.yaml: |
    prompts:
      a.txt: short
      b.txt: long
    providers: [{ id: echo, prompts: [short, long] }]
    tests: [{ vars: { q: x }, assert: [{ type: starts-with, value: Short }] }]

ids-from-the-environment:
  promptfooconfig.yaml: |
    env: { MODEL_NAME: vendor/open-120b }
    prompts: ["{{q}}"]
    providers:
      - id: "openai:chat:{{ env.TASK_MODEL or env.MODEL_NAME }}"
        config: { apiBaseUrl: "{{ env.SERVER }}/v1", apiKeyEnvar: GROQ_API_KEY, showThinking: false }
      - id: azureopenai:chat:gpt-4o
        config: { apiBaseUrl: "{{ env.SERVER }}", apiKeyEnvar: AZURE_OPENAI_API_KEY }
    defaultTest:
      options:
        provider:
          text: "openai:chat:{{ env.JUDGE or 'gpt-4o' }}"
          embedding: { id: "openai:embeddings:text-embedding-3-small" }
    tests:
      - vars: { q: Name a moth }
        assert:
          - { type: llm-rubric, value: says «moth» }
          - { type: similar, value: name a moth, threshold: 0.9 }

ollama-with-openai-settings:
  promptfooconfig.yaml: |
    prompts: ["{{q}}"]
    providers:
      - id: ollama:chat:qwen2.5:7b
        config: { apiBaseUrl: "{{ env.SERVER }}/v1", apiKeyRequired: false }
    tests: [{ vars: { q: Назови реку }, assert: [{ type: icontains, value: РЕКУ }] }]

rubric-with-optional-variables:
  promptfooconfig.yaml: |
    prompts: ["{{q}}"]
    providers: [echo]
    defaultTest:
      options: { provider: "openai:gpt-4o" }
      assert:
        - type: llm-rubric
          value: "says «{{word}}»{% if also %}, and {{ also | join(', ') }}{% endif %}"
    tests:
      - vars: { q: Feed the hens, word: hens }
      - vars: { q: Feed the goats, word: hay, also: [1, 2] }
