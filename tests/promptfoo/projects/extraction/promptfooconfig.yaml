description: Structured extraction, with generated tests, variables from scripts and a scoring function
prompts:
  - raw: '{"task": "extract", "text": "{{text}}", "hint": "{{hint}}"}'
    label: json
providers:
  - exec:python3 extract.py
defaultTest:
  vars:
    hint: file://lib.py
  options:
    transform: JSON.parse(output)
  assertScoringFunction: file://lib.py:score
  assert:
    - { type: is-json, value: file://schemas/invoice.yaml, metric: format }
tests:
  - path: file://lib.py:invoices
    config: { totals: [12, 40.5] }
  - file://cases/hard.jsonl
  - vars: { text: nothing to see }
    providerOutput: '{"total": "none"}'
    assert:
      - { type: python, value: "output['total'] == 'none'", metric: meaning }
