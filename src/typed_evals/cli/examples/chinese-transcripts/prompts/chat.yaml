# Each message is rendered apart, so quotes and newlines in a transcript cannot break the prompt.
- { role: system, content: "{{ system_prompt }}" }
- { role: user, content: "{{ first_example }}" }
- { role: assistant, content: "{{ first_answer }}" }
- { role: user, content: "{{ second_example }}" }
- { role: assistant, content: "{{ second_answer }}" }
- { role: user, content: "{{ transcript }}" }
