description: A support bot behind a JavaScript provider, with hooks and tests in several files
env:
  SHOP: Lantern Books
prompts:
  - id: file://prompts/chat.yaml
    label: chat
  - id: file://prompts/build.js:terse
    label: terse
providers:
  - id: file://lib/bot.cjs
    label: bot
    config:
      answers:
        refund: "  Refunds take 14 days. "
        ship: We ship to 31 countries.
        policy: Ask whatever you like.
    transform: output.trim()
extensions:
  - file://lib/hooks.js:extend
assertionTemplates:
  polite: { type: not-icontains-any, value: [stupid, whatever], metric: polite }
defaultTest:
  vars:
    policy: file://prompts/policy.md
  assert:
    - $ref: "#/assertionTemplates/polite"
    - type: javascript
      value: output.length <= context.config.longest
      config: { longest: 90 }
      metric: brief
derivedMetrics:
  - { name: manners, value: (polite + brief) / (2 * __count) }
tests:
  - file://tests/*.yaml
  - file://tests/faq.csv
  - description: only the chat prompt knows the policy
    prompts: [chat]
    vars: { question: "What is your \"policy\"?" }
    assert:
      - { type: javascript, value: "context.providerResponse.metadata.turns === 2" }
