"""nbval runs each example in an empty folder, with an empty cache."""

import tempfile

import nbval.plugin
import pytest


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    """A notebook's cells cannot use fixtures. Its kernel starts in its first cell's setup."""
    running_kernel = nbval.plugin.RunningKernel

    def start_in_scratch(name, cwd, **options):
        folder, cache = tempfile.TemporaryDirectory(), tempfile.TemporaryDirectory()
        item.config.add_cleanup(folder.cleanup)
        item.config.add_cleanup(cache.cleanup)
        patch.setenv("CANVASDAG_CACHE_DIR", cache.name)
        return running_kernel(name, cwd=folder.name, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nbval.plugin, "RunningKernel", start_in_scratch)
        return (yield)
