description: Makes a report on each of several CSV files, and lists the files' checksums.
inputs:
  data:
    type: files
    description: Up to 100 CSV files
  checksums:
    type: boolean
    default: true
    description: Also write SHA256SUMS
steps:
  - id: profile
    description: Profile each file
    agent: csv-profile
    for_each: inputs.data
    files: ${{ item }}
    input:
      file: ${{ item }}
  - id: report
    description: Write a page for each
    agent: profile-report
    for_each: steps.profile.output
    files: ${{ item.file }}
    input:
      file: ${{ item.file }}
  # It refers to no other step, so it runs alongside them.
  - id: sums
    description: List the checksums
    agent: checksums
    if: inputs.checksums
    files: ${{ inputs.data }}
