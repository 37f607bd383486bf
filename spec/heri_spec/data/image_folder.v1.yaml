name: image_folder
version: 1
title: Images by class
description: Any folder with one subfolder of images for each class, split 60/20/20 within each class.
licence:
  id: other
  terms: The data is the user's own, and keeps the terms that it came with.

reader: class_folders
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
  - {name: default, version: 1.0.0, description: "Any folder of images by class, from data_dir"}
