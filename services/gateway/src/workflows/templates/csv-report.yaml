description: Profiles the columns of a CSV file, and makes a web page of what it finds.
inputs:
  data:
    type: file
    description: A CSV file with a header row
  title:
    default: Data profile
    description: The page's heading
steps:
  - id: profile
    description: Profile the columns
    agent: csv-profile
    input:
      file: ${{ inputs.data }}
  - id: report
    description: Write the page
    agent: profile-report
    input:
      file: ${{ steps.profile.output.file }}
      title: ${{ inputs.title }}
