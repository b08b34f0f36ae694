filter:
- css:
    exclude: .promo
    selector: '#notices'
- html2text
- grepi: ^Visitors so far
- strip
kind: url
name: Notices
url: http://127.0.0.1:18765/notices
---
cookies:
  session: invented-cookie
data:
  channel: stable
headers:
  Authorization: Bearer invented-bearer-token
kind: url
name: Releases
url: http://127.0.0.1:18765/api
---
diff_filter:
- grep: ^[@+]
filter: element-by-tag:p,html2text
kind: url
name: Tickets
url: http://127.0.0.1:18765/tickets
---
command: echo hello
kind: shell
name: Greeting
---
filter:
- shellpipe: tr a-z A-Z
kind: url
name: Shouted
url: http://127.0.0.1:18765/tickets#shouted
---
enabled: false
kind: url
name: Shop
url: http://127.0.0.1:18765/kettle
