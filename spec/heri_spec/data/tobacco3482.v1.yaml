name: tobacco3482
version: 1
title: Tobacco3482
description: Scanned pages of ten kinds of document, split 60/20/20 within each class.
homepage: https://www.kaggle.com/datasets/patrickaudriaz/tobacco3482jpg
licence:
  id: other
  url: https://www.kaggle.com/datasets/patrickaudriaz/tobacco3482jpg
  terms: No licence is stated, and copyright stays with the documents' authors.
citation:
  text: >-
    Kumar, Ye and Doermann (2014). Structural Similarity for Document Image Classification and
    Retrieval. Pattern Recognition Letters.
  bibtex: |
    @article{kumar2014structural,
      author = {Kumar, Jayant and Ye, Peng and Doermann, David},
      title = {Structural Similarity for Document Image Classification and Retrieval},
      journal = {Pattern Recognition Letters},
      year = {2014}
    }

reader: class_folders
subfolders: [Tobacco3482-jpg]
held_out: [val, test]

tables:
  - name: Samples
    id: id
    description: One row an image.
    fields:
      - {name: id, kind: id, description: "The class folder and the file's name"}
      - {name: image, kind: text, role: image, description: "The image's path, inside the dataset's folder"}
      - {name: label, kind: int, role: label, min: 0, description: "Class number, from 0"}

parts:
  ids: {description: The IDs in row order}
  samples: {tables: [Samples], description: One row a sample}
  splits: {description: Row numbers of each split}

configs:
  - {name: default, version: 1.0.0, description: "3,482 scanned pages, from data_dir", expected: {train: 2088, val: 697, test: 697}}
