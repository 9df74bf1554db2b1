name: csv-profile
version: "1"
description: Profiles a CSV or TSV file, with each column's type, gaps, range and commonest values. Writes profile.json.
runtime: python
entry: csv_profile.py
input_schema:
  type: object
  properties:
    file: {type: string, description: The table's path}
output_schema:
  type: object
  required: [rows, columns, file]
  properties:
    rows: {type: integer}
    columns:
      type: array
      items:
        type: object
        required: [name, type, missing, distinct, top]
        properties:
          name: {type: string}
          type: {enum: [number, text, empty]}
          missing: {type: integer}
          distinct: {type: integer}
          min: {type: number}
          max: {type: number}
          mean: {type: number}
          top: {type: array, items: {type: object, required: [value, count]}}
    notes: {type: array, items: {type: string}, description: The rows that were left out}
    file: {type: string, description: The path of profile.json}
limits: {timeout_seconds: 300}
