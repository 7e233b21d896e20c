"""Two repositories that depend on each other by path, and a feature across both."""

from support.project import Feature

SHOP_CHECK = 'test "$(cat wants)" = "$(cat ../api/version)"'
API_CHECK = "test ! -e broken"


class Pair:
    """The main checkouts of `shop` and `api`."""

    def __init__(self, shop, api):
        self.shop = shop
        self.api = api
        self.world = shop.world

    @classmethod
    def create(cls, shop, api):
        shop.commit({"wants": "1\n"})
        return cls(shop, api)

    def configure(self, shop=None, api=None, **both):
        """Give each repository its check, and these settings."""
        self.shop.configure(**{"validation_command": SHOP_CHECK} | both | (shop or {}))
        self.api.configure(**{"validation_command": API_CHECK} | both | (api or {}))

    def tips(self):
        return [self.shop.git("rev-parse", "main"), self.api.git("rev-parse", "main")]

    def versions(self):
        """Return the version that each target has, and then each main checkout."""
        committed = [self.shop.git("show", "main:wants"), self.api.git("show", "main:version")]
        return [*committed, self.shop.read("wants").strip(), self.api.read("version").strip()]

    def feature(self, name="paging"):
        """Return a feature's worktrees of shop and api."""
        return Feature(self.shop, name), Feature(self.api, f"api:{name}")

    def new(self, name="paging"):
        """Create a feature that takes both repositories to version 2."""
        self.shop.woodlot("new", name, "--also", "../api")
        shop, api = self.feature(name)
        shop.write("wants", "2\n")
        api.write("version", "2\n")
        return shop, api

    def in_review(self, name="paging"):
        shop, api = self.new(name)
        shop.woodlot("ready", "-m", f"Add {name}")
        return shop, api

    def approved(self, name="paging"):
        shop, api = self.in_review(name)
        shop.approve()
        return shop, api

    def pushed(self, github):
        """Put both repositories on the fake GitHub, and open an approved feature's pull requests."""
        self.shop.git("push", "-q", "origin", "main")
        github.add_repository(self.api, "backend")
        shop, api = self.approved()
        shop.woodlot("pr")
        return shop, api
