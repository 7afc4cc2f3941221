"""A real workspace and real tools over blobs in memory, for what needs no service."""

import tempfile
from pathlib import Path

from goalgraph_shared.contracts.files import TREE, Entry
from goalgraph_shared.contracts.work import FileAccess
from goalgraph_shared.jsondata import content_hash
from goalgraph_shared.settings import Settings
from goalgraph_workers.files.workspace import Workspace
from goalgraph_workers.runtime.blobs import BlobCache, Blobs
from goalgraph_workers.tools.context import CallContext
from goalgraph_workers.tools.secrets import Secrets


class Store:
    """Stands where the service would, and notes what is fetched."""

    def __init__(self):
        self.blobs, self.fetched = {}, []
        self.folder = tempfile.TemporaryDirectory()

    def add(self, content):
        self.blobs[content_hash(content)] = content
        return Entry(content_hash(content), len(content))

    def send(self, method, path, body, **_):
        if method == "PUT":
            return self.add(body)
        self.fetched.append(path)
        return self.blobs[path.partition("?")[0].rpartition("/")[2]]


def workspace_of(files, reads=("**",), writes=("**",), store=None, inputs=None):
    store = store or Store()
    tree = {path: store.add(each.encode() if isinstance(each, str) else each) for path, each in files.items()}
    access = FileAccess(tree=store.add(TREE.dump_json(tree)).hash, reads=[list(reads)], writes=[list(writes)])
    return Workspace(access, Blobs(BlobCache(Path(store.folder.name)), store, "token", lambda: True), inputs)


def context_of(files, **options):
    return CallContext(None, workspace_of(files, **options), "key", Secrets(Settings.model_construct()), "tool")
