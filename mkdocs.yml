site_name: toecrawl
site_description: A Heritrix-style web crawler in Python
strict: true
use_directory_urls: false # so that site/ can be read without a server
exclude_docs: |
  *.py
  __pycache__/
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
theme:
  name: readthedocs
  highlightjs: false # it would load from another host; codehilite does the work
  navigation_depth: 2
  sticky_navigation: false
extra_css: [site.css]
hooks: [docs/site_hooks.py]
markdown_extensions:
  - codehilite: {guess_lang: false, noclasses: true, pygments_style: friendly, nobackground: true}
  - toc: {permalink: true}
nav:
  - Getting started: index.md
  - Crawling:
      - The job file: job-file.md
      - The console: console.md
      - What is crawled: scope.md
      - Fetching: fetching.md
      - Logging in: logging-in.md
      - Traps and quotas: traps.md
      - Topics and page rank: focus.md
      - Recrawling: recrawling.md
      - The action folder: actions.md
      - Checkpoints: checkpoints.md
  - Archiving:
      - Archives: archives.md
      - Moving from Heritrix: heritrix.md
      - Heritrix's API: heritrix-api.md
  - Extracting:
      - Articles and saved pages: extracting.md
      - Forum posts: posts.md
      - Fields: fields.md
      - Exporting items: exporting.md
  - Watching:
      - Watching a forum: monitoring.md
      - Keywords: keywords.md
      - Alerts: alerts.md
  - Large crawls:
      - Several processes: processes.md
      - Many machines: cluster.md
      - Seen filters: seen-filters.md
      - Performance: performance.md
  - Extending:
      - Processors: processors.md
      - Python: python.md
      - Architecture: architecture.md
      - Working on the code: developing.md
  - Reference:
      - The command line: command-line.md
      - Job reference: job-reference.md
      - Output: output.md
      - The console's API: api.md
