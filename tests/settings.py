"""Test settings. Each process, and so each pytest-xdist worker, has its own data directory and database."""

import atexit
import os
import shutil
import tempfile

os.environ["EARMARK_HOME"] = tempfile.mkdtemp(prefix="earmark-tests-")
atexit.register(shutil.rmtree, os.environ["EARMARK_HOME"], ignore_errors=True)

from archive.config.settings import *  # noqa: E402, F403
from archive.config.settings import DATABASES, HOME  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# A lease is renewed from another thread, which would block on the write lock of the test's transaction.
JOB_LEASE_SECONDS = 3600
if "sqlite" in DATABASES["default"]["ENGINE"]:  # A file, so that threads share it as they do in use.
    DATABASES["default"]["TEST"] = {"NAME": HOME / "test.sqlite3"}
    # Test data is disposable, so commits skip fsync.
    DATABASES["default"]["OPTIONS"]["init_command"] = (
        "PRAGMA synchronous=OFF; " + DATABASES["default"]["OPTIONS"]["init_command"]
    )
# Every test client builds its own middleware, and WhiteNoise would scan all static files each time.
WHITENOISE_AUTOREFRESH = True
