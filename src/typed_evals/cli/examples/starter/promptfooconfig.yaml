description: Support replies

prompts:
  - "Write a short, polite reply to {{name}}, who asks: {{question}}"
  - file://prompts/support.json

providers:
  # `echo` answers with the prompt, so this runs with no key. Put a model in its place:
  - echo
  # - openai:gpt-4.1-mini
  # - anthropic:messages:claude-sonnet-5
  # - ollama:chat:llama3.2

defaultTest:
  assert:
    - type: icontains
      value: "{{name}}"
      metric: uses the name
    - type: python
      value: file://checks.py:is_brief
      metric: brief

tests:
  - description: refund
    vars:
      name: Ada
      question: Can I get a refund for order 1042?
    assert:
      - type: regex
        value: \b1042\b

  - description: opening hours
    vars:
      name: Lin
      question: Are you open on "bank holidays"?
    assert:
      - type: icontains-any
        value: [open, closed]
      # With a model and its key, a judge can grade what no rule can:
      # - type: llm-rubric
      #   value: Does not make up opening hours.
