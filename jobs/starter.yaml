# A toecrawl job. Only `seeds` is required. A commented value is the default, unless it is called an example.
# Check it with `toecrawl check FILE`, and run it with `toecrawl crawl FILE`.

seeds:
  - https://example.org/
# seeds_file: seeds.txt          # example: more seeds, one to a line. Paths are relative to this file

# Where site owners can reach you. It goes into the User-Agent.
# contact: you@example.org       # example

# schedule: every 6h             # example, or a cron line: `toecrawl serve` then begins each new pass
# toe_threads: 50                # how many URLs are worked on at once
# processes: 1                   # or auto, one for each core; it helps a crawl of many sites

scope:
  skip_utility_pages: true       # leaves out edit forms, diffs, sort orders and the like
  # prefixes: []                 # empty: each seed's folder. Images and styles may lie outside
  # skip_suffixes: []            # such as [.zip, .exe, .pdf]
  # exclude: []                  # regular expressions, such as ['/login', '[?&]sort=']
  # max_hops: 20                 # links from a seed
  # rules: []                    # ordered rules, such as [{use: domains, domains: [partner.example]}]

politeness:
  # delay_factor: 2              # a queue waits this many times as long as its last fetch took,
  # min_delay: 0.5               # but at least this many seconds,
  # max_delay: 30                # and at most this many
  # max_connections_per_host: 6
  # max_bandwidth: null          # bytes a second, such as 2MB
  # robots: obey                 # or ignore

frontier:
  # queue_policy: hostname       # one fetch at a time from a host; elfhash spreads it over many toes
  # order: breadth_first         # or depth_first
  # seen: leveldb                # where known URLs are kept; `toecrawl plan` compares the others

fetch:
  # timeout: 20m
  # max_bytes: 4GB
  # max_retries: 3
  # proxy: null                  # such as http://proxy.example:3128

limits:
  max_documents: 1000            # a safety net for the first try: raise it and run again to go on
  # max_bytes: null              # such as 10GB
  # max_time: null               # such as 2h
  # max_documents_per_host: null # a quota; likewise max_bytes_per_host, and both per_seed
  # min_free_disk: null          # pause while less is free; by default 256MB

# Settings for single sites, such as [{site: old.example.org, politeness: {min_delay: 5}}]
# overrides: []

# Logins, such as [{site: example.org, user: ann, password: '${PASSWORD}'}], which reads the environment
# credentials: []

processors:
  # - use: mirror                # example: also save plain files
  # - {use: traps, patience: 200}    # example: wait longer before calling endless URLs a trap
  # - {use: word_count.py:WordCount, minimum: 10}    # example: a processor of your own
