"""A FUSE file system that ignores case and Unicode form, and keeps each name's spelling, as macOS's does.

The system's Python runs it, with the folder that stores the files and the mount point as its arguments.
"""

import os
import sys
import unicodedata

from fusepy import FUSE, Operations

_STAT_FIELDS = "st_ino st_mode st_nlink st_uid st_gid st_size st_atime st_mtime st_ctime".split()


def _folded(name):
    return unicodedata.normalize("NFD", name).casefold()


class CaseFolding(Operations):
    def __init__(self, store):
        self.store = store

    def stored(self, path):
        """Return where a path is stored, or would be."""
        if os.path.lexists(self.store + path):
            return self.store + path
        parent, name = os.path.split(path)
        folder = self.stored(parent)
        alike = [other for other in os.listdir(folder) if _folded(other) == _folded(name)]
        return os.path.join(folder, alike[0] if alike else name)

    def getattr(self, path, handle=None):
        status = os.lstat(self.stored(path))
        return {field: getattr(status, field) for field in _STAT_FIELDS}

    def readdir(self, path, handle):
        return [".", "..", *os.listdir(self.stored(path))]

    def rename(self, old, new):
        parent, name = os.path.split(new)
        replaced = self.stored(new)
        os.rename(self.stored(old), replaced)
        os.rename(replaced, os.path.join(self.stored(parent), name))

    def create(self, path, mode):
        return os.open(self.stored(path), os.O_RDWR | os.O_CREAT, mode)

    def open(self, path, flags):
        return os.open(self.stored(path), flags)

    def read(self, path, size, offset, handle):
        return os.pread(handle, size, offset)

    def write(self, path, data, offset, handle):
        return os.pwrite(handle, data, offset)

    def release(self, path, handle):
        os.close(handle)

    def truncate(self, path, length, handle=None):
        os.truncate(self.stored(path), length)

    def mkdir(self, path, mode):
        os.mkdir(self.stored(path), mode)

    def rmdir(self, path):
        os.rmdir(self.stored(path))

    def unlink(self, path):
        os.unlink(self.stored(path))

    def link(self, path, existing):
        os.link(self.stored(existing), self.stored(path))

    def symlink(self, path, target):
        os.symlink(target, self.stored(path))

    def readlink(self, path):
        return os.readlink(self.stored(path))

    def chmod(self, path, mode):
        os.chmod(self.stored(path), mode)

    def utimens(self, path, times=None):
        os.utime(self.stored(path), times, follow_symlinks=False)


if __name__ == "__main__":
    store, mount_point = sys.argv[1:]
    # The kernel must cache nothing, as it does not know that two spellings are one file.
    no_cache = {"entry_timeout": 0, "attr_timeout": 0, "negative_timeout": 0}
    FUSE(CaseFolding(store), mount_point, foreground=True, nothreads=True, use_ino=True, **no_cache)
