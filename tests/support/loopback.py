"""What the tests' HTTP servers share."""

import threading


class Loopback:
    """Serves for the length of a `with`. The first of `errors` is raised again on leaving."""

    def __init__(self, server_class, handler):
        self.errors = []
        self._http = server_class(("127.0.0.1", 0), handler)
        self._http.owner = self
        self.root = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
        if self.errors:
            raise self.errors[0]
