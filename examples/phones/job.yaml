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
  - use: fields
    templates:
      - name: phones
        url: /mobile/\d+\.html$
        fields:
          name: h1
          brand: {label: Brand}
          price: {css: .price, type: price}
          specs: {css: table.specs, type: table}
          photos: {css: .gallery img, type: image, all: true}
