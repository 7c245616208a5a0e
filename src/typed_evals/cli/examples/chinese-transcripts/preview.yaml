description: The prompts as they would be sent, at no cost

prompts:
  - file://prompts/chat.yaml

providers:
  - echo

defaultTest:
  vars:
    $ref: prompts/variables.yaml
  assert:
    - type: python
      value: file://metrics.py:is_long
      metric: long

    - type: python
      value: json.loads(output)[-1]["content"] == context["vars"]["transcript"]
      metric: whole

tests: file://cases.yaml
