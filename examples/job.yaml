name: marsh
contact: https://example.org/our-crawler
seeds: [http://127.0.0.1:8000/]    # served by: python3 examples/demo/server.py
scope:
  skip_suffixes: [.zip, .pdf]
politeness:
  min_delay: 0.1
frontier:
  queue_policy: folder_queues.py:FolderQueues
limits:
  max_documents: 1000
processors:
  - {use: word_count.py:WordCount, minimum: 10}
  - use: shared_titles.py:SharedTitles
  - {use: first_pages.py:FirstPages, last: 2}
