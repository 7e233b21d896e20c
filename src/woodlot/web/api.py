"""Every route."""

from woodlot.web.diff_api import routes as diffs
from woodlot.web.fleet_api import routes as steering
from woodlot.web.review_api import routes as reviewing

ROUTES = steering | reviewing | diffs
