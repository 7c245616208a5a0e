description: Access roles

prompts:
  - file://prompt.yaml

providers:
  # A script stands in for a model, so this runs with no key. Put a model in its place:
  - id: file://reader.py:careful
    label: careful
  # - openai:gpt-4.1-mini

defaultTest:
  assert:
    - type: is-json
      value: file://access.schema.json
      metric: format

# `equals` compares by JSON type: null, false and 0 are three different answers.
tests:
  - description: viewer
    vars:
      context: A viewer may only read documents.
    assert:
      - { type: equals, value: { role: viewer, can_edit: false }, metric: meaning }

  - description: editor
    vars:
      context: An editor may read and edit documents.
    assert:
      - { type: equals, value: { role: editor, can_edit: true }, metric: meaning }

  - description: guest
    vars:
      context: A guest signs in with a link that lasts for one day.
    assert:
      - { type: equals, value: { role: guest, can_edit: null }, metric: meaning }
