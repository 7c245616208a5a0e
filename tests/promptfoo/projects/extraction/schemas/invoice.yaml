type: object
required: [total]
properties:
  total: { type: number }
