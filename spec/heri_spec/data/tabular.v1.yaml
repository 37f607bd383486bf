name: tabular
version: 1
title: Text and tables
description: >-
  Any folder of CSV splits in the layout of Multimodal-Toolkit (Gu and Budhkar, 2021), whose
  `column_info.json` says which columns are text, categories, numbers and the label.
homepage: https://github.com/georgian-io/Multimodal-Toolkit
licence:
  id: other
  terms: The data is the user's own, and keeps the terms that it came with.

reader: column_info
split_files: {train: train.csv, val: val.csv, test: test.csv}
held_out: [val, test]

tables:
  - name: Samples
    id: _id
    description: One row for each row of each CSV. The columns that `column_info.json` names follow the ID.
    fields:
      - {name: _id, kind: id, description: "The split and the row, as in test/17"}

parts:
  ids: {description: The IDs in row order}
  samples: {tables: [Samples], description: One row a sample}
  splits: {description: Row numbers of each split}

configs:
  - {name: default, version: 1.0.0, description: "Any folder with column_info.json, from data_dir", variant: column_info.json}
  - {name: all_text, version: 1.0.0, description: "The same, with every feature as text", variant: column_info_all_text.json}
