- type: function
  function:
    name: weather
    description: The weather now
    parameters: {type: object, properties: {city: {type: string}}, required: [city]}
