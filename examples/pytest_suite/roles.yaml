name: access roles
cases:
- name: viewer
  inputs: A viewer may only read documents.
  expected_output: {role: viewer, can_edit: false}
- name: editor
  inputs: An editor may read and edit documents.
  expected_output: {role: editor, can_edit: true}
- name: guest
  inputs: A guest signs in with a link that lasts for one day.
  expected_output: {role: guest, can_edit: null}
evaluators:
- StrictJson
- NullVsFalse
