"""The published CSV layout: tab-separated, with an unnamed first column of row numbers."""

from pathlib import Path

import numpy as np

from heri_datasets.city import HeriGraphs
from heri_datasets.exports import cells
from heri_datasets.exports.edge_list import write_edge_list
from heri_datasets.exports.job import Job
from heri_datasets.exports.published import check_folder, published_folder, table_batches
from heri_spec.graph import LINK_TYPES
from heri_spec.published.files import EDGE_LIST
from heri_spec.schema import Block, Table


def write(job: Job[HeriGraphs]) -> None:
    check_folder(job)
    city = job.fetch()
    if "posts" in job.left_out:
        job.notes.append("Without the posts, the edge list names no weeks and no street nodes.")
    with published_folder(job, city) as folder:
        for table in city.spec.stored_tables:
            if table.file and city.has_table(table.name):
                write_csv_table(city, table, folder / table.file)
        if set(LINK_TYPES) & set(city.parts):
            write_edge_list(city, folder / str(city.spec.table(EDGE_LIST).file))


def write_csv_table(city: HeriGraphs, table: Table, path: Path) -> None:
    with path.open("wb") as file:
        file.write(cells.header_line(table.names))
        written = 0
        for data in table_batches(city, table.name):
            pieces = [cells.number_cells(np.arange(written, written + len(data)))]
            for field in table.fields:
                if isinstance(field, Block):
                    pieces += [cells.TAB, cells.block_cells(data[field.name])]
                else:
                    pieces += [cells.TAB, cells.column_cells(data.columns[field.name])]
            cells.write_joined(file, [*pieces, "\n"])
            written += len(data)
