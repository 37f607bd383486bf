"""A published city's links: from its matrices, its context files or its edge list."""

import numpy as np
import pandas as pd
from scipy import sparse

from heri_builders.links import codes_of, social_links, spatial_links, temporal_links
from heri_builders.published.sources import Sources
from heri_spec.errors import AbsentError
from heri_spec.graph import Links
from heri_spec.published.files import CONTEXT, EDGE_LIST, OWNER_PAIRS
from heri_spec.published.matrices import read_factors, without_nan
from heri_spec.published.positional import edge_list_factors, owner_pair_codes, read_node_times
from heri_spec.schema import Rules
from heri_validation.matrices import check_matrix


def published_links(name: str, sources: Sources, ids: pd.Index, rules: Rules) -> Links:
    files = sources.files
    array = files.spec.matrices[name]
    matrix, context, edge_list = files.link_ways(name)
    if files.has_all(matrix):
        path = sources.path(file := array.file)
        rows = sources.array_rows(ids)
        groups, kernel = read_factors(path, len(ids))
        groups = groups[rows]
    elif files.has_all(context):
        return _from_context(name, sources, ids, rules)
    else:
        (file,) = edge_list
        if not (factors := edge_list_factors(sources.table(EDGE_LIST), array, ids)):
            raise AbsentError(f"{file} has no {array.edge_column}. Add {array.file} beside it.")
        groups, kernel = factors
    sources.refuse(check_matrix(file, name, (groups, kernel), ids, rules, array.nan_is_no_link))
    # Codes count from 0 in order of first post, as they do when they come from the context.
    codes, old_codes = codes_of(groups)
    return Links(codes, without_nan(kernel)[old_codes][:, old_codes])


def _from_context(name: str, sources: Sources, ids: pd.Index, rules: Rules) -> Links:
    context = sources.joined(CONTEXT, ids)
    if name == "temporal":
        return temporal_links(context["taken"], rules)
    if name == "social":
        owners, names = codes_of(context.columns["owner"])
        pairs = sources.table(OWNER_PAIRS)
        ends = owner_pair_codes(pairs, names)
        here = (ends >= 0).all(axis=0)
        contacts = ends[:, here & pairs.is_true("friend")]
        sharing = ends[:, here & (pairs["interest"] > rules.group_overlap)]
        return social_links(owners, (contacts[0], contacts[1]), (sharing[0], sharing[1]), rules)
    nodes, names = codes_of(context.columns["GEO_node"])
    directed = read_node_times(sources.path(str(sources.files.spec.node_times_file)), names)
    mean = (directed + directed.T) / 2
    near = np.nonzero(mean < rules.travel_limit_seconds)
    return spatial_links(nodes, sparse.coo_array((mean[near], near), shape=mean.shape), rules)
