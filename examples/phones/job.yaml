name: phones
contact: https://example.org/our-crawler
seeds: [http://127.0.0.1:8001/mobile/]    # served by: python3 examples/phones/server.py
scope:
  prefixes: [http://127.0.0.1:8001/mobile/]    # not the laptops; photos are fetched from anywhere
  skip_suffixes: [.zip, .rar, .exe, .pdf, .doc, .xls]
frontier:
  queue_policy: elfhash    # many queues for the one host, so that several fetches run at once
processors:
  - mirror
  - {use: product, fetch_images: true}    # no template: it reads each page as a shopper would
