"""A diff as the page draws it. The lines come at once, and their colours when they are scrolled to."""

import base64
from collections import OrderedDict
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath
from threading import Lock
from typing import Annotated

import msgspec

from woodlot.model.errors import NotFound
from woodlot.model.review.patch import CONTEXT, FileDiff
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find
from woodlot.operations.queries.diff import file_content, file_diffs, file_in_context
from woodlot.web.diff_lines import laid_out, marked
from woodlot.web.routes import Named, ObjectId, Reply, Routes

routes = Routes()

_IMAGES = {"png": "png", "jpg": "jpeg", "jpeg": "jpeg", "gif": "gif", "webp": "webp", "avif": "avif"}
_IMAGES |= {"svg": "svg+xml", "ico": "x-icon", "bmp": "bmp"}
_LARGEST_IMAGE = 10_000_000  # bytes
_MOST_MARKED = 500  # lines in one call
_KEPT = 6  # diffs

_recent: OrderedDict[object, list[FileDiff]] = OrderedDict()  # by the ids of two trees, so never out of date
_recent_lock = Lock()
Count = Annotated[int, msgspec.Meta(ge=0, le=10**7)]


class _Between(Named, frozen=True, kw_only=True):
    old: ObjectId
    new: ObjectId
    ignore_whitespace: bool = False


class _File(_Between, frozen=True, kw_only=True):
    file: Count  # its place in the diff, as a path may be bytes that no URL can hold
    context: Count = CONTEXT


class _Stretch(_File, frozen=True, kw_only=True):
    start: Count
    stop: Count


@routes.add("GET", "files")
def _files(fleet: Fleet, given: _Between) -> object:
    return Reply(200, [_described(file) for file in _whole(fleet, given)])


@routes.add("GET", "file")
def _file(fleet: Fleet, given: _File) -> object:
    return Reply(200, _described(_one(fleet, given)))


@routes.add("GET", "marks")
def _marks(fleet: Fleet, given: _Stretch) -> object:
    return Reply(200, marked(_one(fleet, given), given.start, min(given.stop, given.start + _MOST_MARKED)))


@routes.add("GET", "image")
def _image(fleet: Fleet, given: _File) -> object:
    """As data URLs. Those have no origin, so even an SVG that is opened by itself can reach nothing."""
    feature, change = find(fleet, given.name), _one(fleet, given).change

    def side(tree: str, path: str) -> str | None:
        data = file_content(fleet, feature, tree, path, _LARGEST_IMAGE) if _image_type(path) else None
        return (
            None
            if data is None
            else f"data:image/{_image_type(path)};base64,{base64.b64encode(data).decode()}"
        )

    return {"before": side(given.old, change.paths[-1]), "after": side(given.new, change.path)}


def _image_type(path: str) -> str:
    return _IMAGES.get(PurePosixPath(path).suffix[1:].lower(), "")


def _described(file: FileDiff) -> dict[str, object]:
    lines, pairs = laid_out(file)
    change: dict[str, object] = msgspec.to_builtins(file.change)
    return change | {"lines": lines, "pairs": pairs, "image": bool(_image_type(file.change.path))}


def _whole(fleet: Fleet, given: _Between) -> list[FileDiff]:
    feature, whitespace = find(fleet, given.name), not given.ignore_whitespace
    key = feature.git_dir, given.old, given.new, whitespace
    return _remembered(key, lambda: file_diffs(fleet, feature, given.old, given.new, whitespace=whitespace))


def _one(fleet: Fleet, given: _File) -> FileDiff:
    if given.file >= len(files := _whole(fleet, given)):
        raise NotFound("that diff has no such file", hint="count from 0")
    if given.context == CONTEXT:
        return files[given.file]
    feature, change, whitespace = (
        find(fleet, given.name),
        files[given.file].change,
        not given.ignore_whitespace,
    )
    key = feature.git_dir, given.old, given.new, whitespace, given.file, given.context
    wider = partial(file_in_context, fleet, feature, given.old, given.new, change, context=given.context)
    return _remembered(key, lambda: [wider(whitespace=whitespace)])[0]


def _remembered(key: object, compute: Callable[[], list[FileDiff]]) -> list[FileDiff]:
    with _recent_lock:
        found = _recent[key] = _recent.pop(key) if key in _recent else compute()
        if len(_recent) > _KEPT:
            _recent.popitem(last=False)
    return found
