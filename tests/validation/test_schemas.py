"""A table's pandera schema refuses what validation refuses."""

import numpy as np
import pytest
from pandera.config import ValidationDepth, config_context
from pandera.errors import SchemaErrors

from heri_validation import table_schema
from heri_validation.tables import check_table


@pytest.mark.parametrize(
    ("table", "field", "cell", "code"),
    [
        ("Attribute_Labels", "conf", np.nan, "missing-value"),
        ("Attribute_Labels", "conf", 2.0, "out-of-range"),
        ("Attribute_Labels", "category", "Spaceships", "unknown-category"),
        ("Attribute_Labels", "probs", 0.5, "probability-sum"),
        ("Attribute_Labels", "ID", "demo-0000001", "duplicate-id"),
        ("Visual_Features", "embedding", np.inf, "not-finite"),
        ("Visual_Features", "embedding", np.nan, "missing-value"),
    ],
)
def test_both_find_a_bad_cell(small_city, table, field, cell, code):
    sound = small_city.table_data(table)
    assert check_table(table, sound) == []
    table_schema(table).validate(sound.frame())
    values = sound[field].copy()
    values[-1] = cell
    broken = sound.changed(**{field: values})
    assert [(found.code, found.count) for found in check_table(table, broken)] == [(code, 1)]
    with pytest.raises(SchemaErrors):
        table_schema(table).validate(broken.frame(), lazy=True)


@pytest.mark.parametrize(
    "setting", [{"validation_enabled": False}, {"validation_depth": ValidationDepth.SCHEMA_ONLY}]
)
def test_a_users_pandera_settings_do_not_switch_validation_off(small_city, setting):
    sound = small_city.table_data("Attribute_Labels")
    broken = sound.changed(conf=np.full(len(sound), 2.0))
    with config_context(**setting):
        assert [found.code for found in check_table("labels", broken)] == ["out-of-range"]
