"""Every route of the API. A worker imports this, and so none of the web server, which is slow to load."""

from woodlot.web import diff_api, fleet_api, page_api, review_api

ROUTES = fleet_api.routes | review_api.routes | diff_api.routes | page_api.routes
