"""Reading the same posts as a few large CSV files, as one, and as 500 small ones."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from measure import measure_job
from pyarrow import csv


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("posts", help="Parquet, with no column of lists")
    parser.add_argument("--files", type=int, nargs="+", default=[4, 1, 500])
    arguments = parser.parse_args()
    posts = pq.read_table(arguments.posts)
    for count in arguments.files:
        with tempfile.TemporaryDirectory() as folder:
            ends = np.linspace(0, len(posts), count + 1).astype(int)
            for number in range(count):
                csv.write_csv(posts[ends[number] : ends[number + 1]], f"{folder}/{number}.csv")
            size = sum(file.stat().st_size for file in Path(folder).iterdir())
            cost = measure_job("tlsm", "inspect", "--input", folder)
            print(f"{size / 1e6:,.0f} MB in {count} file(s): {cost}", flush=True)


if __name__ == "__main__":
    main()
