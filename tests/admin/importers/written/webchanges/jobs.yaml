# yaml-language-server: $schema=jobs.schema.json
additions_only: true
filters:
- xpath: //div[@id='notices']
- html2text
- delete_lines_containing: Visitors so far
name: Notices
url: http://127.0.0.1:18765/notices
---
# yaml-language-server: $schema=jobs.schema.json
data:
  channel: stable
data_as_json: true
filters:
- jq: .releases[] | .name
name: Releases
url: http://127.0.0.1:18765/api
---
# yaml-language-server: $schema=jobs.schema.json
use_browser: true
url: http://127.0.0.1:18765/tickets
filters:
- html2text
- keep_lines_containing:
    re: (?i)sold|sale
max_tries: 3
name: Tickets
