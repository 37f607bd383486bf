"""Each part of a city, made from its published files and from the parts before it."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from heri_builders.published.graph import group_codes, published_links
from heri_builders.published.sources import Sources
from heri_spec.graph import Multigraph
from heri_spec.io.hashing import sha256
from heri_spec.published.files import CONTEXT, POSTS, TEXTUAL, VALUES, PublishedFiles
from heri_spec.published.positional import read_splits
from heri_spec.release import Header, Part
from heri_spec.release.tables import read_ids, read_table_data
from heri_spec.release.writer import PartWriter
from heri_spec.rules.leads import as_quoted
from heri_spec.rules.splitting import PUBLISHED, starting_splits
from heri_spec.schema import UNION
from heri_spec.table_data import TableData
from heri_validation.findings import finding
from heri_validation.splits import check_split_rows


def convert_part(
    name: str,
    files: PublishedFiles,
    header: Header,
    earlier: Mapping[str, Part],
    writer: PartWriter,
) -> int:
    """Write one part, and return the number of posts. `earlier` has its `files.made_from`."""
    sources = Sources(files)
    if name == "ids":
        ids = sources.ids(files.id_tables()[0]).ids
        writer.ids(ids)
    else:
        ids = pd.Index(read_ids(earlier["ids"]), dtype="str")
        _Conversion(sources, header, earlier, ids).write(name, writer)
    writer.sources = {file: sha256(path) for file, path in sources.used.items()}
    return len(ids)


class _Conversion:
    def __init__(
        self, sources: Sources, header: Header, earlier: Mapping[str, Part], ids: pd.Index
    ) -> None:
        self.sources, self.earlier, self.ids = sources, earlier, ids
        self.spec = header.spec
        self.rules = header.rules or self.spec.rules["paper"]

    def write(self, name: str, writer: PartWriter) -> None:
        if name in self.spec.link_types:
            writer.graph(name, published_links(name, self.sources, self.ids, self.rules))
        elif name == UNION:
            links = {each: self.earlier[each].links() for each in self.spec.link_types}
            writer.graph(name, Multigraph(**links)[name])
        elif name == "splits":
            writer.splits(self._splits())
        elif name == "posts":
            writer.tables([[self._posts()]], len(self.ids))
        else:
            tables = self.spec.parts[name].tables
            self.sources.require(tables)
            writer.tables([[self._table(table) for table in tables]], len(self.ids))

    def _labels(self, head: str) -> TableData:
        return read_table_data(self.spec, self.earlier[head], self.spec.heads[head].table)

    def _table(self, name: str) -> TableData:
        data = self.sources.joined(name, self.ids)
        if name != TEXTUAL or "values" not in self.earlier:
            return data
        here, in_values = data.is_true("text_bool"), self._labels("values").is_true("text_bool")
        if (wrong := here != in_values).any():
            message = f"It disagrees with {VALUES} on which posts have text."
            self.sources.judge(
                [finding("text-flag-mismatch", name, message, ids=self.ids, rows=wrong)]
            )
        # Either flag keeps a post's features, so that one odd flag cannot wipe them.
        return data.changed(text_bool=here | in_values)

    def _splits(self) -> dict[str, np.ndarray]:
        if not self.sources.files.has_splits():
            labelled = [self._labels(head).is_true("labelled") for head in self.spec.heads]
            return starting_splits(labelled, self.rules.split_seed, PUBLISHED)
        file = self.spec.array("splits").file
        splits = read_splits(self.spec, self.sources.path(file))
        post_at_array_row = np.argsort(self.sources.array_rows(self.ids))
        self.sources.judge(check_split_rows(file, splits, self.ids[post_at_array_row]))
        return {name: post_at_array_row[rows] for name, rows in splits.items()}

    def _posts(self) -> TableData:
        context = self.sources.joined(CONTEXT, self.ids).columns
        renamed = context.rename(
            columns={"index": "id", "GEO_node": "street_node", "revised_text": "text"}
        )
        fields = dict(renamed.items()) | {"owner": group_codes(context["owner"])[0]}
        fields["text"] = renamed["text"].map(as_quoted, na_action="ignore")
        return TableData.of(self.spec.table(POSTS), fields)
