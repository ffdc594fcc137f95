"""The web's formats, read as a browser reads them: URLs, DNS, HTTP messages, charsets, MIME types and the DOM.

Begin with `urls.py` or `http1.py`. It imports `util`, `storage.spool` and `scope.rules.responses` of the engine."""
