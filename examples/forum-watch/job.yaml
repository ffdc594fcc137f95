name: forum-watch
contact: https://example.org/our-crawler
seeds: [http://127.0.0.1:8441/]
scope: {skip_utility_pages: true}
processors:
  - posts
  - use: keywords
    terms_file: terms.txt
    warning_words: [投诉, 骗, complaint, fraud]
    # tone: true
recrawl: {mode: adaptive}
schedule: every 1h
# alerts:
#   - use: dingtalk
#     url: ${DINGTALK_URL}
#     secret: ${DINGTALK_SECRET}
#     rise: 10
#     daily_report: "09:00"
