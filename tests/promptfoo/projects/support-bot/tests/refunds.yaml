- description: refunds
  vars:
    question: [Can I get a refund?, REFUND NOW]
  threshold: 0.7
  assert:
    - { type: regex, value: '\d+ days', weight: 2 }
    - { type: starts-with, value: Sorry }
