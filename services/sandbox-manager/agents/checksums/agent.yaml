name: checksums
version: "1"
description: Gives the size and SHA-256 of files, and writes them to SHA256SUMS.
runtime: exec
entry: checksums.sh
input_schema:
  type: object
  properties:
    files: {type: array, items: {type: string}, description: The files' paths}
output_schema:
  type: object
  required: [files, file]
  properties:
    files:
      type: array
      items:
        type: object
        required: [name, bytes, sha256]
        properties: {name: {type: string}, bytes: {type: integer}, sha256: {type: string}}
    file: {type: string, description: The path of SHA256SUMS}
limits: {timeout_seconds: 300, memory_mb: 64}
