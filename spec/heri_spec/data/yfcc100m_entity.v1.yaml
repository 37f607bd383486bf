name: yfcc100m_entity
version: 1
title: YFCC100M Entity
description: Lists of image links with a few clean labels and many noisy ones.
homepage: https://github.com/raingo/yfcc100m-entity
licence:
  id: other
  url: https://github.com/raingo/yfcc100m-entity/blob/ef19cb5740cdf58db6606a5b04cea85f7dbd3826/LICENSE.pdf
  terms: >-
    For non-commercial research and education only. Every copy must include the whole, unmodified
    licence, and colleagues must accept it before they get access. The images have their own terms.
  on_request: true
  file: LICENSE.pdf
citation:
  text: >-
    Li, Yang, Song, Cao, Luo and Li (2017). Learning from Noisy Labels with Distillation. ICCV.
    arXiv:1703.02391
  bibtex: |
    @inproceedings{li2017distillation,
      author = {Li, Yuncheng and Yang, Jianchao and Song, Yale and Cao, Liangliang and Luo, Jiebo and Li, Li-Jia},
      title = {Learning from Noisy Labels with Distillation},
      booktitle = {ICCV},
      year = {2017}
    }

reader: link_lists
split_files: {clean: clean.txt, dev: dev.txt, test: test.txt, full: full.txt}
held_out: [dev, test]

sources:
  yfcc100m-entity: https://raw.githubusercontent.com/raingo/yfcc100m-entity/ef19cb5740cdf58db6606a5b04cea85f7dbd3826/

tables:
  - name: Samples
    id: id
    description: One row for each line of each list, so a clean image stands again in `full`.
    fields:
      - {name: id, kind: id, description: "The list and the line, as in clean/17"}
      - {name: link, kind: text, role: image, description: "A web address, or a path inside ImageNet"}
      - {name: label, kind: int, role: label, min: -1, description: "Line of `vocab.txt`, from 0; -1 is background, a negative for every class"}
      - {name: source, kind: text, vocabulary: sources, description: Where the image is from}

parts:
  ids: {description: The IDs in row order}
  samples: {tables: [Samples], description: One row a sample}
  splits: {description: Row numbers of each split}
  licence: {description: "The licence, which travels with every copy"}

configs:
  - name: artifacts
    version: 1.0.0
    description: 323 kinds of artifact
    expected: {clean: 18500, dev: 15568, test: 46703}
    files:
      - {source: yfcc100m-entity, path: LICENSE.pdf, git_blob: "92825559bd1cb3bd8579138da663f12b7ea45df1"}
      - {source: yfcc100m-entity, path: data/Artifacts/clean.txt, git_blob: "5d83295f1fd4cd2631bcf8cbb2155bff57f524f8"}
      - {source: yfcc100m-entity, path: data/Artifacts/dev.txt, git_blob: "9bae938f34c6e6a0ec073af58f436d6e9a56fcf1"}
      - {source: yfcc100m-entity, path: data/Artifacts/full.txt, git_blob: "690ba9f50da2b9da700a5e880d7a47747ee95e71"}
      - {source: yfcc100m-entity, path: data/Artifacts/test.txt, git_blob: "5469a3a0d8494683cfefb30989deed07d408f84e"}
      - {source: yfcc100m-entity, path: data/Artifacts/vocab.txt, git_blob: "17b1a1789d5608fa44fed1cf9e791bb022d6a8a2"}
  - name: species_i
    version: 1.0.0
    description: 219 species, with clean labels from ImageNet
    expected: {clean: 13000, dev: 13140, test: 39420}
    files:
      - {source: yfcc100m-entity, path: LICENSE.pdf, git_blob: "92825559bd1cb3bd8579138da663f12b7ea45df1"}
      - {source: yfcc100m-entity, path: data/Species-I/clean.txt, git_blob: "4e7caf15ab713befc66eab86d240b5f7efb51961"}
      - {source: yfcc100m-entity, path: data/Species-I/dev.txt, git_blob: "eeb0979f655918ec24ae4f00b0ed48f388036037"}
      - {source: yfcc100m-entity, path: data/Species-I/full.txt, git_blob: "9d7c2a45e4c7223ad457f03f88850e9d3f4fa296"}
      - {source: yfcc100m-entity, path: data/Species-I/test.txt, git_blob: "811a3ac6b89b4f0c49c5b6fbb96491f03f0298b5"}
      - {source: yfcc100m-entity, path: data/Species-I/vocab.txt, git_blob: "8d9483d84fe726b40340cc40c3c6a6adfd83d0b0"}
  - name: species_y
    version: 1.0.0
    description: 219 species, with clean labels from YFCC100M
    expected: {clean: 7000, dev: 8819, test: 26456}
    files:
      - {source: yfcc100m-entity, path: LICENSE.pdf, git_blob: "92825559bd1cb3bd8579138da663f12b7ea45df1"}
      - {source: yfcc100m-entity, path: data/Species-Y/clean.txt, git_blob: "30e4340162fbffcb7f67c50d45f77a42b6fdc6f9"}
      - {source: yfcc100m-entity, path: data/Species-Y/dev.txt, git_blob: "bf5b9c567ea863c4c2ec9bceadb44c55e5ab5301"}
      - {source: yfcc100m-entity, path: data/Species-Y/full.txt, git_blob: "da8965880edcd90a86c56fcdef736d466a6a350a"}
      - {source: yfcc100m-entity, path: data/Species-Y/test.txt, git_blob: "a92010230eda811c4156dc21472df8b57bb90439"}
      - {source: yfcc100m-entity, path: data/Species-Y/vocab.txt, git_blob: "8d9483d84fe726b40340cc40c3c6a6adfd83d0b0"}
  - name: sports
    version: 1.0.0
    description: 238 sports
    expected: {clean: 14000, dev: 16821}
    files:
      - {source: yfcc100m-entity, path: LICENSE.pdf, git_blob: "92825559bd1cb3bd8579138da663f12b7ea45df1"}
      - {source: yfcc100m-entity, path: data/Sports/clean.txt, git_blob: "242e1e20c66b15d46f0f89a3b4c02796ecff3f61"}
      - {source: yfcc100m-entity, path: data/Sports/dev.txt, git_blob: "c4705ac32f6a226d25cdcb76f8af85ac1856f89b"}
      - {source: yfcc100m-entity, path: data/Sports/full.txt, git_blob: "ffba1114d9137207aadb1c7dd20e6884229d0f15"}
      - {source: yfcc100m-entity, path: data/Sports/test.txt, git_blob: "659e005d44ef55d1cae28f1df2691863ee18812a"}
      - {source: yfcc100m-entity, path: data/Sports/vocab.txt, git_blob: "740fbfe1bb3c307ed4aefac389e7c59e5c4b08e7"}

vocabularies:
  sources: [imagenet, yfcc100m]
