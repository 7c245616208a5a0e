# Each provider has a path of its own on the server. `recorded.json` holds what real promptfoo sent.
prompts:
  - {raw: "Q: {{q}}", label: text}
  - {id: "file://chat.json", label: messages}
tests:
  - vars: {q: 'a "b" & c = é?', unit: celsius, word: two words, data: '{"k": [1]}', count: "7"}
providers:
  - id: openai:gpt-4.1
    label: chat-defaults
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/chat-defaults"
  - id: openai:chat:local-model
    label: chat-messages
    prompts: [messages]
    config:
      apiBaseUrl: "{{env.SERVER}}/chat-messages"
  - id: openai:chat:gpt-4o
    label: chat-settings
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/chat-settings"
      temperature: 0.7
      max_tokens: 50
      top_p: 0.9
      seed: 3
      stop: [END]
      frequency_penalty: 0.5
      organization: org-1
      headers: {X-Team: blue}
      passthrough: {top_k: 4, temperature: 0.2}
      apiKeyEnvar: RELAY_KEY
  - id: openai:chat:gpt-4o
    label: chat-no-defaults
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/chat-no-defaults"
      omitDefaults: true
      apiKey: inline-key-0123
  - id: openai:gpt-5
    label: chat-gpt5
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/chat-gpt5"
      temperature: 0.7
      max_tokens: 50
  - id: openai:chat:o3-mini
    label: chat-o3
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/chat-o3"
      max_completion_tokens: 900
      reasoning_effort: low
  - id: openai:chat:gpt-4.1
    label: chat-schema
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/chat-schema"
      response_format: {type: json_schema, json_schema: {name: count, strict: true, schema: &schema {type: object, properties: {n: {type: integer}}, required: [n], additionalProperties: false}}}
  - id: openai:chat:gpt-4.1
    label: chat-json-object
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/chat-json-object"
      response_format: {type: json_object}
  - id: openai:chat:gpt-4.1
    label: chat-tools
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/chat-tools"
      tools: [{type: function, function: {name: weather, description: "In {{unit}}"}}]
      tool_choice: required
  - id: openai:chat:gpt-4.1
    label: chat-callbacks
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/chat-callbacks"
      tools: file://tools.yaml
      functionToolCallbacks: {weather: "(args) => 'rain in ' + JSON.parse(args).city"}
  - id: openai:responses:gpt-4.1
    label: responses-defaults
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/responses-defaults"
  - id: openai:gpt-5.6
    label: responses-messages
    prompts: [messages]
    config:
      apiBaseUrl: "{{env.SERVER}}/responses-messages"
      reasoning_effort: high
      max_output_tokens: 800
      instructions: Be kind.
      verbosity: low
  - id: openai:responses:gpt-4.1
    label: responses-schema
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/responses-schema"
      response_format: {type: json_schema, json_schema: {name: count, strict: true, schema: *schema}}
  - id: openai:responses:gpt-4.1
    label: responses-tools
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/responses-tools"
      tools: file://tools.yaml
  - id: openai:completion:gpt-3.5-turbo-instruct
    label: completion
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/completion"
      max_tokens: 20
  - id: anthropic:messages:claude-sonnet-4-5
    label: claude-defaults
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/claude-defaults"
  - id: anthropic:claude-haiku-4-5
    label: claude-messages
    prompts: [messages]
    config:
      apiBaseUrl: "{{env.SERVER}}/claude-messages"
      top_p: 0.8
      max_tokens: 70
      stop_sequences: [END]
  - id: anthropic:messages:claude-sonnet-4-5
    label: claude-thinking
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/claude-thinking"
      thinking: {type: enabled, budget_tokens: 3000}
  - id: anthropic:messages:claude-sonnet-5
    label: claude-recent
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/claude-recent"
      temperature: 0.5
  - id: anthropic:messages:claude-sonnet-4-5
    label: claude-schema
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/claude-schema"
      output_format: {type: json_schema, schema: *schema}
  - id: anthropic:messages:claude-sonnet-4-5
    label: claude-tools
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/claude-tools"
      tools: file://tools.yaml
      tool_choice: {type: any}
  - id: google:gemini-2.5-flash
    label: gemini-defaults
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/gemini-defaults"
  - id: google:gemini-3.1-pro-preview
    label: gemini-messages
    prompts: [messages]
    config:
      apiBaseUrl: "{{env.SERVER}}/gemini-messages"
      temperature: 0.3
      maxOutputTokens: 60
      generationConfig: {topK: 5}
  - id: google:gemini-2.5-flash
    label: gemini-tools
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/gemini-tools"
      tools: [{functionDeclarations: [{name: weather, parameters: {type: OBJECT, properties: {city: {type: STRING}}}}]}]
  - id: azure:chat:my-deployment
    label: azure
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/azure"
      apiVersion: '2024-10-21'
  - id: openrouter:meta-llama/llama-3.1-8b
    label: openrouter
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/openrouter"
      temperature: 0.1
  - id: groq:llama-3.3-70b-versatile
    label: groq
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/groq"
  - id: deepseek:deepseek-chat
    label: deepseek
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/deepseek"
  - id: mistral:mistral-small-latest
    label: mistral
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/mistral"
  - id: xai:grok-4
    label: xai
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/xai"
  - id: cerebras:llama3.1-8b
    label: cerebras
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/cerebras"
  - id: fireworks:accounts/fireworks/models/m
    label: fireworks
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/fireworks"
  - id: togetherai:meta-llama/m
    label: together
    prompts: [text]
    config:
      apiBaseUrl: "{{env.SERVER}}/together"
  - id: ollama:chat:llama3.2:3b
    label: ollama-messages
    prompts: [messages]
    env: {OLLAMA_BASE_URL: "{{env.SERVER}}/ollama-messages"}
    config:
      temperature: 0.2
      num_ctx: 8192
      passthrough: {keep_alive: 5m}
  - id: ollama:llama3.2
    label: ollama-bare
    prompts: [text]
    env: {OLLAMA_BASE_URL: "{{env.SERVER}}/ollama-bare"}
  - id: ollama:chat:llama3.2
    label: ollama-tools
    prompts: [text]
    env: {OLLAMA_BASE_URL: "{{env.SERVER}}/ollama-tools"}
    config:
      tools: file://tools.yaml
  - id: http
    label: http-get
    prompts: [text]
    config:
      url: "{{env.SERVER}}/http-get"
      method: GET
      queryParams: {q: "{{prompt}}", n: "1"}
      headers: {X-Unit: "{{unit}}", Authorization: "Bearer {{env.RELAY_KEY}}"}
  - id: http
    label: http-object
    prompts: [text]
    config:
      url: "{{env.SERVER}}/http-object"
      method: POST
      body: {q: "{{prompt}}", nested: {data: "{{data}}", count: "{{count}}", n: 1, list: ["{{word}}", null]}}
      transformResponse: json.answer.text
  - id: http
    label: http-messages
    prompts: [messages]
    config:
      url: "{{env.SERVER}}/http-messages"
      method: POST
      body: {messages: "{{prompt}}"}
      responseParser: json.items[1]
  - id: http
    label: http-json-text
    prompts: [text]
    config:
      url: "{{env.SERVER}}/http-json-text"
      method: put
      headers: {Content-Type: application/json}
      body: '{"q": "{{prompt}}", "n": {{count}}}'
      transformResponse: json.items.length
  - id: http
    label: http-dump
    prompts: [text]
    config:
      url: "{{env.SERVER}}/http-dump"
      method: POST
      headers: {Content-Type: application/json}
      body: '{"q": {{prompt | dump}}}'
      transformResponse: json.answer
  - id: http
    label: http-plain
    prompts: [text]
    config:
      url: "{{env.SERVER}}/http-plain"
      method: POST
      headers: {Content-Type: text/plain}
      body: "say {{prompt}}"
      transformResponse: text.slice(0, 9)
  - id: http
    label: http-form
    prompts: [text]
    config:
      url: "{{env.SERVER}}/http-form"
      method: POST
      body: "q={{prompt | urlencode}}&unit={{unit}}"
  - id: http
    label: http-transform-text
    prompts: [text]
    config:
      url: "{{env.SERVER}}/http-transform-text"
      method: POST
      body: {q: "{{prompt}}"}
      transformRequest: prompt.toUpperCase()
      transformResponse: "(json, text, context) => ({output: context.response.status + json.answer.text, tokenUsage: {total: 9}})"
  - id: http
    label: http-transform-object
    prompts: [text]
    config:
      url: "{{env.SERVER}}/http-transform-object"
      method: POST
      body: {fixed: 1}
      transformRequest: "(prompt, vars) => ({text: prompt, unit: vars.unit})"
  - id: http
    label: http-missing
    prompts: [text]
    config:
      url: "{{env.SERVER}}/http-missing"
      method: GET
      validateStatus: status < 500
      transformResponse: json.error.message
  - id: http
    label: http-basic
    prompts: [text]
    config:
      url: "{{env.SERVER}}/http-basic"
      method: GET
      auth: {type: basic, username: me, password: "{{env.RELAY_KEY}}"}
  - id: http
    label: http-query-key
    prompts: [text]
    config:
      url: "{{env.SERVER}}/http-query-key"
      method: GET
      auth: {type: api_key, placement: query, keyName: key, value: "{{env.RELAY_KEY}}"}
  - id: http
    label: http-oauth
    prompts: [text]
    config:
      url: "{{env.SERVER}}/http-oauth"
      method: GET
      auth: {type: oauth, grantType: client_credentials, tokenUrl: "{{env.SERVER}}/http-oauth/token", clientId: me, clientSecret: secret-0123, scopes: [a, b]}
  - id: http
    label: raw
    prompts: [text]
    config:
      request: file://request.txt
  - id: "webhook:{{env.SERVER}}/webhook"
    label: webhook
    prompts: [text]
    config:
      mode: fast
