name: text-stats
version: "1"
description: Counts the characters, words, lines and sentences of a text, and estimates its reading time.
runtime: wasm
entry: text_stats.wasm
input_schema:
  type: object
  required: [text]
  properties:
    text: {type: string}
  additionalProperties: false
output_schema:
  type: object
  required: [characters, words, lines, sentences, reading_seconds]
  properties:
    characters: {type: integer}
    words: {type: integer}
    lines: {type: integer}
    sentences: {type: integer}
    reading_seconds: {type: integer}
