"""The routes that give the page a diff. The lines come at once, and their colours when they are scrolled to."""

import base64
from collections import OrderedDict
from collections.abc import Callable
from pathlib import PurePosixPath
from threading import Lock
from typing import Annotated

import msgspec

from woodlot.model.errors import NotFound
from woodlot.model.review.patch import CONTEXT, FileDiff
from woodlot.operations.core.fleet import Fleet
from woodlot.operations.core.lookup import find
from woodlot.operations.queries.diff import file_content, file_diffs, file_in_context
from woodlot.web.diff_lines import colour_lines, lay_out_lines
from woodlot.web.routes import NamedArguments, ObjectId, Reply, Routes

routes = Routes()

# A file's extension -> its MIME subtype.
_IMAGE_TYPES = {
    "png": "png",
    "jpg": "jpeg",
    "jpeg": "jpeg",
    "gif": "gif",
    "webp": "webp",
    "avif": "avif",
    "svg": "svg+xml",
    "ico": "x-icon",
    "bmp": "bmp",
}
_MAX_IMAGE_BYTES = 10_000_000
_MAX_COLOURED_LINES = 500  # in one call
_MAX_CACHED_DIFFS = 6

# Each key has the ids of two trees, so an entry is never out of date.
_cache: OrderedDict[object, list[FileDiff]] = OrderedDict()
_cache_lock = Lock()
Count = Annotated[int, msgspec.Meta(ge=0, le=10**7)]


class _DiffArguments(NamedArguments, frozen=True, kw_only=True):
    old: ObjectId
    new: ObjectId
    ignore_whitespace: bool = False


class _FileArguments(_DiffArguments, frozen=True, kw_only=True):
    file: Count  # its index in the diff, because a path may be bytes that no URL can hold
    context: Count = CONTEXT


class _LineRangeArguments(_FileArguments, frozen=True, kw_only=True):
    start: Count
    stop: Count


@routes.add("GET", "files")
def _files(fleet: Fleet, args: _DiffArguments) -> object:
    """Return every file of the diff between two trees."""
    return Reply(200, [_file_json(file) for file in _all_files(fleet, args)])


@routes.add("GET", "file")
def _file(fleet: Fleet, args: _FileArguments) -> object:
    """Return one file of a diff, with as many lines of context as were asked for."""
    return Reply(200, _file_json(_requested_file(fleet, args)))


@routes.add("GET", "marks")
def _marks(fleet: Fleet, args: _LineRangeArguments) -> object:
    """Return the colours for a range of one file's lines."""
    stop = min(args.stop, args.start + _MAX_COLOURED_LINES)
    return Reply(200, colour_lines(_requested_file(fleet, args), args.start, stop))


@routes.add("GET", "image")
def _image(fleet: Fleet, args: _FileArguments) -> object:
    """Return an image before and after the change, as data URLs. A side that cannot be shown is None."""
    feature = find(fleet, args.name)
    change = _requested_file(fleet, args).change

    def data_url(tree: str, path: str) -> str | None:
        image_type = _image_type(path)
        if not image_type:
            return None
        data = file_content(fleet, feature, tree, path, _MAX_IMAGE_BYTES)
        if data is None:
            return None
        # A data URL has no origin, so even an SVG that is opened by itself can reach nothing.
        return f"data:image/{image_type};base64,{base64.b64encode(data).decode()}"

    return {"before": data_url(args.old, change.paths[-1]), "after": data_url(args.new, change.path)}


def _image_type(path: str) -> str:
    """Return the MIME subtype for an image's path, or "" if the file is not an image."""
    return _IMAGE_TYPES.get(PurePosixPath(path).suffix[1:].lower(), "")


def _file_json(file: FileDiff) -> dict[str, object]:
    """Return a file's diff in the form that the page draws."""
    lines, pairs = lay_out_lines(file)
    change: dict[str, object] = msgspec.to_builtins(file.change)
    rows = [msgspec.structs.astuple(line) for line in lines]
    return change | {"lines": rows, "pairs": pairs, "image": bool(_image_type(file.change.path))}


def _all_files(fleet: Fleet, args: _DiffArguments) -> list[FileDiff]:
    """Return the files of the diff that the arguments name."""
    feature = find(fleet, args.name)
    whitespace = not args.ignore_whitespace
    key = (feature.git_dir, args.old, args.new, whitespace)
    return _cached(key, lambda: file_diffs(fleet, feature, args.old, args.new, whitespace=whitespace))


def _requested_file(fleet: Fleet, args: _FileArguments) -> FileDiff:
    """Return the diff of the file that the arguments name, with their number of context lines."""
    files = _all_files(fleet, args)
    if args.file >= len(files):
        raise NotFound("that diff has no such file", hint="count from 0")
    if args.context == CONTEXT:
        return files[args.file]

    feature = find(fleet, args.name)
    change = files[args.file].change
    whitespace = not args.ignore_whitespace

    def compute() -> list[FileDiff]:
        file = file_in_context(
            fleet, feature, args.old, args.new, change, context=args.context, whitespace=whitespace
        )
        return [file]

    key = (feature.git_dir, args.old, args.new, whitespace, args.file, args.context)
    return _cached(key, compute)[0]


def _cached(key: object, compute: Callable[[], list[FileDiff]]) -> list[FileDiff]:
    """Return the diff that is cached under `key`, or compute it. The least recently used diff makes room."""
    with _cache_lock:
        if key not in _cache:
            _cache[key] = compute()
        _cache.move_to_end(key)
        if len(_cache) > _MAX_CACHED_DIFFS:
            _cache.popitem(last=False)
        return _cache[key]
