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
hooks: [docs/site_hooks.py] # it also makes the navigation, from the contents in docs/index.md
markdown_extensions:
  - codehilite: {guess_lang: false, noclasses: true, pygments_style: friendly, nobackground: true}
  - toc: {permalink: true}
