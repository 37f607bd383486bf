name: context
version: 1
title: Con-Text
description: ImageNet photos of 28 kinds of storefront, which the words in them help to tell apart.
homepage: https://staff.fnwi.uva.nl/s.karaoglu/datasetWeb/Dataset.html
licence:
  id: other
  url: https://staff.fnwi.uva.nl/s.karaoglu/datasetWeb/Dataset.html
  terms: The makers state no licence, and the photos are ImageNet's. Get them from the makers.
citation:
  text: >-
    Karaoglu, van Gemert and Gevers (2013). Con-Text: Text Detection Using Background Connectivity
    for Fine-Grained Object Classification. ACM Multimedia.
  bibtex: |
    @inproceedings{karaoglu2013context,
      author = {Karaoglu, Sezer and van Gemert, Jan C. and Gevers, Theo},
      title = {Con-Text: Text Detection Using Background Connectivity for Fine-Grained Object Classification},
      booktitle = {ACM Multimedia},
      year = {2013}
    }

reader: image_sets
subfolders: [data]
held_out: [test]

tables:
  - name: Samples
    id: id
    description: One row an image.
    fields:
      - {name: id, kind: id, description: "The image's name without its suffix; it gives the class away, so it is no feature"}
      - {name: image, kind: text, role: image, description: "The image's path, inside the dataset's folder"}
      - {name: label, kind: int, role: label, min: 0, description: "Class number, from 0"}

parts:
  ids: {description: The IDs in row order}
  samples: {tables: [Samples], description: One row a sample}
  splits: {description: Row numbers of each split}

configs:
  - {name: fold0, version: 1.0.0, description: "The first official fold, from data_dir", variant: "0", expected: {train: 16179, test: 8076}}
  - {name: fold1, version: 1.0.0, description: "The second official fold, from data_dir", variant: "1"}
  - {name: fold2, version: 1.0.0, description: "The third official fold, from data_dir", variant: "2"}

vocabularies:
  # As the makers spell them.
  classes: [
    Bakery, Barber, Bistro, Bookstore, Cafe, ComputerStore, CountryStore, Diner, DiscounHouse,
    Dry Cleaner, Funeral, Hotspot, MassageCenter, MedicalCenter, PackingStore, PawnShop, PetShop,
    Pharmacy, Pizzeria, RepairShop, Restaurant, School, SteakHouse, Tavern, TeaHouse, Theatre,
    Tobacco, Motel]

id_prefixes:
  Bakery: [n02776631]
  Barber: [n02791270]
  Bistro: [n02844214]
  Bookstore: [n02871525]
  Cafe: [n02935658]
  ComputerStore: [n03085781]
  CountryStore: [n03119203]
  Diner: [n03199647]
  DiscounHouse: [n03206405]
  Dry Cleaner: [n03039827]
  Funeral: [n03402941]
  Hotspot: [n03543511]
  MassageCenter: [n03726233]
  MedicalCenter: [n03739518]
  PackingStore: [n03871371]
  PawnShop: [n03901974]
  PetShop: [n03920641]
  Pharmacy: [n03249342]
  Pizzeria: [n03952576]
  RepairShop: [n04075916]
  Restaurant: [n04081281]
  School: [n04146050, n02746978]
  SteakHouse: [n04307878]
  Tavern: [n04395875, n04018399]
  TeaHouse: [n04398497]
  Theatre: [n03032252]
  Tobacco: [n04443257]
  Motel: [n03790755]
