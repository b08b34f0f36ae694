# webchanges configuration file. See https://webchanges.readthedocs.io/en/stable/configuration.html
# Originally written on 2026-12-25T14:28:37+00:00Z by version 3.37.0.

# yaml-language-server: $schema=config.schema.json
display:
  new: true
  error: true
  unchanged: false
  empty-diff: false
report:
  tz: null
  text:
    details: true
    footer: true
    line_length: 75
    minimal: false
    separate: false
  html:
    diff: unified
    footer: true
    separate: false
    title: '[webchanges] {count} changes{jobs_files}: {jobs}'
  markdown:
    details: true
    footer: true
    minimal: false
    separate: false
  stdout:
    enabled: true
    color: true
  browser:
    enabled: false
  discord:
    enabled: false
    webhook_url: ''
    embed: true
    subject: '[webchanges] {count} changes{jobs_files}: {jobs}'
    colored: true
    max_message_length: null
  email:
    enabled: false
    html: true
    from: ''
    to: ''
    subject: '[webchanges] {count} changes{jobs_files}: {jobs}'
    method: smtp
    smtp:
      host: localhost
      port: 587
      starttls: true
      auth: true
      user: ''
      insecure_password: ''
      utf_8: true
    sendmail:
      path: sendmail
  github_issue:
    enabled: false
    token: ''
    owner: ''
    repo: ''
    title: ''
    labels: []
    format_dt: ''
    format_content: ''
    assignees: []
    type: ''
    milestone: ''
  gotify:
    enabled: false
    priority: 0
    server_url: ''
    title: ''
    token: ''
  ifttt:
    enabled: false
    key: ''
    event: ''
  mailgun:
    enabled: false
    region: us
    api_key: ''
    domain: ''
    from_mail: ''
    from_name: ''
    to: ''
    subject: '[webchanges] {count} changes{jobs_files}: {jobs}'
  matrix:
    enabled: false
    homeserver: ''
    access_token: ''
    room_id: ''
  ntfy:
    enabled: false
    topic_url: ''
    authorization: null
    priorities:
      default: default
      new: low
      changed: max
      error: high
  prowl:
    enabled: false
    api_key: ''
    priority: 0
    application: ''
    subject: '[webchanges] {count} changes{jobs_files}: {jobs}'
  pushbullet:
    enabled: false
    api_key: ''
  pushover:
    enabled: false
    app: ''
    user: ''
    device: null
    sound: spacealarm
    priority: normal
  run_command:
    enabled: false
    command: ''
  telegram:
    enabled: false
    bot_token: ''
    chat_id: ''
    silent: false
  webhook:
    enabled: true
    webhook_url: http://127.0.0.1:18765/hook
    markdown: false
    rich_text: false
    max_message_length: null
  xmpp:
    enabled: false
    sender: ''
    recipient: ''
    insecure_password: ''
job_defaults:
  _note: Default directives that are applied to jobs.
  all:
    _note: These are used for all type of jobs, including those in hooks.py.
  url:
    _note: These are used for 'url' jobs without 'use_browser'.
  browser:
    _note: 'These are used for ''url'' jobs with ''use_browser: true''.'
  command:
    _note: These are used for 'command' jobs.
differ_defaults:
  _note: Default directives that are applied to individual differs.
  unified: {}
  ai_google: {}
  command: {}
  deepdiff: {}
  image: {}
  table: {}
  wdiff: {}
database:
  engine: sqlite3
  max_snapshots: 4
footnote: null
version_check:
  enabled: true
