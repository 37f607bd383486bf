"""`Edge_List.csv`, beside pandas writing the same rows from a DataFrame that it already holds.

    python -m benchmarks.edge_list [DATASET]

The default is Suzhou, which needs its files in the cache, in HERI_MIRROR or on the network.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.timing import HEADER, report, seconds
from heri_datasets.exports import export
from heri_datasets.loading import open_target

TABLES = ("features", "values", "attributes", "splits")


def main(target: str = "heri_graphs/suzhou") -> None:
    city = open_target(target)
    with TemporaryDirectory() as scratch:
        ours, theirs = Path(scratch, "export", "Edge_List.csv"), Path(scratch, "pandas.csv")

        def write() -> None:
            export(city, ours.parent, "csv", without=TABLES, overwrite=True)

        our_time = seconds(write, repeats=5)
        rows = pd.read_csv(ours, sep="\t", index_col=0)
        peer_time = seconds(
            lambda: rows.to_csv(theirs, sep="\t", lineterminator="\n"), repeats=1, warm_up=False
        )
        if ours.read_bytes() != theirs.read_bytes():
            raise SystemExit("The two files differ.")
    print(HEADER)
    report(f"{city.name}'s Edge_List.csv, {len(rows):,} rows", our_time, peer_time, target=5)


if __name__ == "__main__":
    main(*sys.argv[1:])
