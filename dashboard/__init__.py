"""The Django project: settings, pages, the REST API and the launcher."""

import gc

# At the usual 700, collecting takes a fifth of a process's start, and of reading a large upload.
gc.set_threshold(20_000)
