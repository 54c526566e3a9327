"""One run of a query on the database that --conn names."""

import pyarrow as pa

from canvasdag.errors import BodyError, CanvasError
from canvasdag.graph import Declaration
from canvasdag.kinds.protocol import RunContext
from canvasdag.kinds.sql.parameters import values_of
from canvasdag.kinds.sql.remote.append import appended
from canvasdag.kinds.sql.remote.body import Body
from canvasdag.kinds.sql.remote.connect import connected
from canvasdag.kinds.sql.remote.driver import Request
from canvasdag.kinds.sql.remote.secrets import redacted


def run_remote(declaration: Declaration, variable: str, context: RunContext) -> pa.Table:
    target = context.borrow(variable)
    try:
        with connected(variable, target, context) as (driver, identity):
            body = Body(declaration.code, driver.dialect)
            request = Request(body, values_of(body.uses, context))
            if declaration.append_on is None:
                return driver.fetch(request)
            context.recorder.mark_volatile("fetches new rows (--append-on)")
            return appended(driver, request, declaration.append_on, identity)
    except BodyError as error:
        message = str(error)
    except CanvasError:
        raise
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
    # Raised out here, it is chained to no driver's error, whose text or frames hold the password.
    raise BodyError(redacted(message, target))
