description: Shorten long Chinese transcripts, through a relay

prompts:
  - file://prompts/chat.yaml

providers:
  # RELAY_URL is an OpenAI-compatible address, with its /v1. OPENAI_API_KEY holds the relay's key.
  - id: openai:chat:gpt-4.1-mini
    config:
      apiBaseUrl: "{{ env.RELAY_URL }}"
      # The default, 1,024 tokens, would cut the answer short.
      max_tokens: 4096

# One call at a time, the judge's included, as many relays demand.
evaluateOptions:
  maxConcurrency: 1

defaultTest:
  vars:
    $ref: prompts/variables.yaml
  options:
    # The judge has no address of its own, so it follows the key to the relay.
    provider: openai:chat:gpt-4.1
  assert:
    # An answer that was cut off may have the right length by chance.
    - type: finish-reason
      value: stop
      metric: complete

    - type: python
      value: file://metrics.py:reduction
      metric: length

    - type: llm-rubric
      threshold: 0.7
      metric: faithful
      value: |
        输出是下面这份转写稿的缩写。它应当是通顺的书面中文，不含原文没有的内容，
        不把提议写成决定，并且保留这些要点：{{ key_points }}

        转写稿：
        {{ transcript }}

tests: file://cases.yaml
