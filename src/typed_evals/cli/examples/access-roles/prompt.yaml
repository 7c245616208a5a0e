- role: system
  content: |-
    Read the context, and say whether the role that it describes may edit documents.
    Reply with exactly one JSON object and nothing else: {"role": string, "can_edit": boolean or null}.
    Use true or false only when the context settles it. When the context does not say, use null.
- role: user
  content: "{{context}}"
