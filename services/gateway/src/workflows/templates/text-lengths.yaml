description: Counts the words and sentences of each of several texts, and how long it takes to read.
inputs:
  texts:
    type: array
    description: Up to 100 texts
steps:
  - id: measure
    description: Measure each text
    agent: text-stats
    for_each: inputs.texts
    input:
      text: ${{ item }}
