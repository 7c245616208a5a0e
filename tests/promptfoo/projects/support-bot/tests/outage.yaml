description: a file with a single test
vars:
  question: Is there an outage?
