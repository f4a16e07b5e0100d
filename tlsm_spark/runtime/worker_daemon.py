"""The process that local Spark forks its Python workers from.

Importing the libraries once, before the fork, saves seconds and memory in every worker.
"""

import gc
import importlib
import sys
from pathlib import Path

_PRELOADED = ["pyspark.worker", "pandas", "tlsm_spark.pipeline"]


def main() -> None:
    # Spark puts a zip of pyspark first on the path. It holds no bytecode, so prefer the
    # installed package, where the zip is a part of one.
    archives = [Path(entry) for entry in sys.path if entry.endswith("pyspark.zip")]
    for archive in archives:
        if (archive.parents[2] / "worker.py").exists():
            sys.path.remove(str(archive))
    for module in _PRELOADED:
        importlib.import_module(module)
    importlib.import_module("numba.core.registry").cpu_target.target_context.refresh()
    # Spark collects garbage after each task, which would walk all of those modules.
    gc.freeze()
    importlib.import_module("pyspark.daemon").manager()


if __name__ == "__main__":
    main()
