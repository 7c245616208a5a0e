description: A conversation, with an output that is stored for a later turn
prompts: file://turns.json
providers: [file://tutor.py]
tests:
  - vars: { message: Pick a number. }
    options: { storeOutputAs: picked }
  - vars: { message: "You said: {{picked}}" }
    assert:
      - { type: contains, value: "{{picked}}" }
  - vars: { message: A new pupil says hello. }
    metadata: { conversationId: second }
    assert:
      - { type: starts-with, value: Turn 1 }
  - vars: { message: Goodbye. }
    assert:
      - { type: starts-with, value: Turn 2 }
