"""Background work on a timer."""

import logging
import threading
import time
from collections.abc import Callable

from cogfit_db.engine import UNAVAILABLE

_log = logging.getLogger(__name__)


def every(seconds: float, action: Callable[[], None]) -> None:
    """Calls `action` now and then at intervals, for the life of the process, whatever it raises."""

    def repeat() -> None:
        while True:
            try:
                action()
            except UNAVAILABLE as error:
                _log.warning("The database cannot be reached: %s", str(error).splitlines()[0])
            except Exception:
                _log.exception("Background work failed")
            time.sleep(seconds)

    threading.Thread(target=repeat, daemon=True).start()
