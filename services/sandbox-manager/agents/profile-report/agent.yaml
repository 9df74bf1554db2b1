name: profile-report
version: "1"
description: Turns the profile.json of csv-profile into report.html, a page with a chart for each column.
runtime: node
entry: report.js
input_schema:
  type: object
  properties:
    file: {type: string, description: The path of profile.json}
    title: {type: string, maxLength: 200}
output_schema:
  type: object
  required: [file, rows, columns]
  properties:
    file: {type: string, description: The path of report.html}
    rows: {type: integer}
    columns: {type: integer}
