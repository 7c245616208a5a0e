- vars: { phrase: " hello " }
  assert:
    - { type: icontains, value: "{{hello}}", metric: "{{language}}" }
    - { type: levenshtein, value: "{{hello}}", threshold: 0 }
- vars: { phrase: goodbye }
  assert:
    - { type: cost, threshold: 0.0005 }
