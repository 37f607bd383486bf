name: heri_graphs
version: 1
title: Heri-Graphs
description: >-
  A city's geotagged photo posts, with visual and text features, model-made soft labels for
  heritage values and attributes, and a graph of temporal, social and spatial links.
homepage: https://github.com/zzbn12345/Heri_Graphs
licence:
  id: CC-BY-4.0
  url: https://creativecommons.org/licenses/by/4.0/
  terms: >-
    The published cities may be shared and adapted with credit to their authors. Their spatial
    links were computed from street data © OpenStreetMap contributors.
citation:
  text: >-
    Bai, N., Nourian, P., Luo, R. and Pereira Roders, A. (2022). Heri-Graphs: A Dataset Creation
    Framework for Multi-Modal Machine Learning on Graphs of Heritage Values and Attributes with
    Social Media. ISPRS International Journal of Geo-Information 11(9), 469.
    https://doi.org/10.3390/ijgi11090469
  bibtex: |
    @article{bai2022herigraphs,
      author = {Bai, Nan and Nourian, Pirouz and Luo, Renqian and Pereira Roders, Ana},
      title = {Heri-Graphs: A Dataset Creation Framework for Multi-Modal Machine Learning on Graphs of Heritage Values and Attributes with Social Media},
      journal = {ISPRS International Journal of Geo-Information},
      volume = {11},
      number = {9},
      pages = {469},
      year = {2022},
      doi = {10.3390/ijgi11090469}
    }

reader: city

sources:
  Heri_Graphs: https://raw.githubusercontent.com/zzbn12345/Heri_Graphs/e970190ba533b7e7f4171961f77108bcb159c953/
  WHOSe_Heritage: https://raw.githubusercontent.com/zzbn12345/WHOSe_Heritage/29838433e7df458e3dacc83df18d0815400874b0/
  places365: https://raw.githubusercontent.com/CSAILVision/places365/06218620d593de09ac4f9f39b72ea0d175990a24/

heads:
  values:
    title: Heritage values
    singular: value
    table: Value_Labels
    confidence: conf_3
    agreement: same_3
    top_k: 3
    requires: [text_bool]
    thresholds: {value_confidence: conf_3, value_agreement: same_3, value_relevance: relevance, value_probability: probs}
    labeller: {name: "BERT and ULMFiT, trained on WHOSe_Heritage by Bai et al."}
    # The first ten are UNESCO's selection criteria for World Heritage.
    classes:
      - {name: Criteria i, title: (i) Masterpiece, meaning: "An outstanding work of human creativity, in art, design or engineering"}
      - {name: Criteria ii, title: (ii) Values and influences, meaning: "Shows ideas, styles or techniques passing between cultures or periods"}
      - {name: Criteria iii, title: (iii) Testimony, meaning: "Rare evidence of a tradition or a civilisation, living or vanished"}
      - {name: Criteria iv, title: (iv) Typology, meaning: "A fine example of a kind of building, ensemble or landscape from a stage of history"}
      - {name: Criteria v, title: (v) Land use, meaning: "A traditional settlement, or a traditional way of living from land or sea"}
      - {name: Criteria vi, title: (vi) Associations, meaning: "Tied to events, beliefs, living customs, or works of art and literature"}
      - {name: Criteria vii, title: (vii) Natural beauty, meaning: Exceptional natural scenery or natural phenomena}
      - {name: Criteria viii, title: (viii) Geological process, meaning: "Shows the Earth's history in rocks, fossils or landforms"}
      - {name: Criteria ix, title: (ix) Ecological process, meaning: Shows how ecosystems and their plants and animals develop}
      - {name: Criteria x, title: (x) Biodiversity, meaning: "A habitat that matters for conserving species, threatened ones above all"}
      - {name: Others, title: Other, meaning: Fits none of the ten criteria}

  attributes:
    title: Heritage attributes
    singular: attribute
    table: Attribute_Labels
    confidence: conf
    agreement: category_same
    requires: [category_same]
    thresholds: {attribute_confidence: conf, attribute_probability: probs}
    labeller: {name: "Voting and stacking ensembles on Places365 features, trained by Bai et al."}
    classes:
      - {name: Building Elements, title: Building elements, meaning: "A part of a building seen close up, such as a door, a window, a roof or an ornament"}
      - {name: Urban Form Elements, title: Urban form elements, meaning: "A piece of public space, such as a street, a square, a canal or a bridge"}
      - {name: Gastronomy, title: Gastronomy, meaning: Food and drink}
      - {name: Interior Scenery, title: Interiors, meaning: The inside of a building}
      - {name: Natural Features and Land-scape Scenery, title: Nature and landscape, meaning: "Water, sky, plants, animals, parks and open country"}
      - {name: Monuments and Buildings, title: Monuments and buildings, meaning: "A whole building or monument, seen from outside"}
      - {name: People’s Activity and Association, title: People and activities, meaning: "People, and what they do: portraits, crowds, work and festivals"}
      - {name: Artifact Products, title: Artefacts and products, meaning: "Things that people made, such as artworks, crafts, goods and vehicles"}
      - {name: Urban Scenery, title: Urban scenery, meaning: "A wide view of the city, such as a skyline or a waterfront"}

link_types:
  temporal:
    description: Posts of the same week, or of weeks that follow each other
    grouping: week
    grouped_by: taken
    weights: [next_week_weight]
    file: A_TEM.npz
    edge_column: Temporal_Similarity
    context_files: [GEO_metadata.csv]
  social:
    description: Posts of the same owner, or of owners who are contacts or share groups
    grouping: owner
    grouped_by: owner
    weights: [contact_weight, group_weight]
    file: A_SOC.npz
    edge_column: Social_Similarity
    context_files: [GEO_metadata.csv, social_links.csv]
  spatial:
    description: Posts at the same street node, or a short journey apart
    grouping: street node
    grouped_by: street_node
    file: A_SPA.npz
    edge_column: Spatial_Similarity
    context_files: [GEO_metadata.csv, GEO_node_dist.csv]
    nan_is_no_link: true

tables:
  - name: Visual_Features
    file: Visual_Features.csv
    id: ID
    description: What the photo shows.
    fields:
      - {name: ID, kind: id, description: Photo ID}
      - {name: IO_type, kind: text, vocabulary: settings, aliases: [IO_Type], description: Vote of the ten likeliest scenes}
      - {block: embedding, prefix: VisFeat_, alias_prefix: Vis_Feat_, count: 512, min: 0, feature: true, description: Pooled last layer of the image network}
      - {name: Face_num_faces, kind: int, min: 0, feature: true, description: Faces found}
      - {name: Face_prob, kind: float, min: 0, max: 1, feature: true, description: "Confidence in the first face, or 0"}
      - {name: Face_ratio, kind: float, min: 0, feature: true, description: "Summed area of the faces over the image's, which can pass 1"}
      - {block: scenes, prefix: SCE_, vocabulary: scenes, min: 0, max: 1, sums_to_one: true, top_k: 5, feature: true, description: Places365 scene probabilities}
      - {block: scene_attributes, prefix: ATT_, vocabulary: scene_attributes, min: 0, max: 1, sums_to_one: true, top_k: 10, feature: true, description: SUN scene attribute probabilities}

  - name: Textual_Features
    file: Textual_Features.csv
    id: index
    description: What the post says.
    fields:
      - {name: index, kind: id, description: Photo ID}
      - {name: text_bool, kind: bool, description: Whether the post counts as having text}
      - {name: revised_text, kind: text, nullable: true, description: "The cleaned text, which a post that counts as having none may still hold"}
      - {name: num_sent, kind: float, min: 0, only_if: text_bool, description: Sentences}
      - {name: text_len, kind: float, min: 0, only_if: text_bool, description: Words}
      - {block: embedding, prefix: BERT_, count: 768, only_if: text_bool, feature: true, description: The text encoder's output}
      - {block: languages, vocabulary: languages, allowed: [0, 1], only_if: text_bool, feature: true, description: "Whether a sentence is in that language; several can be set"}

  - name: Value_Labels
    file: Value_Labels.csv
    id: index
    description: Heritage values, as two models read them from the text. Its row order is the release's.
    fields:
      - {name: index, kind: id, description: Photo ID}
      - {name: text_bool, kind: bool, counted_as: with_text, description: Whether the post counts as having text}
      - {block: probs, vocabulary: values, min: 0, max: 1, sums_to_one: true, only_if: text_bool, description: Mean of the two models' probabilities}
      - {name: max_1_val, kind: float, min: 0, max: 1, only_if: text_bool, description: The largest probability}
      - {name: max_1_col, kind: text, vocabulary: values, only_if: text_bool, description: Its class}
      - {name: max_2_val, kind: float, min: 0, max: 1, only_if: text_bool, description: The second largest probability}
      - {name: max_2_col, kind: text, vocabulary: values, only_if: text_bool, description: Its class}
      - {name: max_3_val, kind: float, min: 0, max: 1, only_if: text_bool, description: The third largest probability}
      - {name: max_3_col, kind: text, vocabulary: values, only_if: text_bool, description: Its class}
      - {name: max_1, kind: float, min: 0, max: 1, only_if: text_bool, description: Top-1 mass of the mean}
      - {name: max_3, kind: float, min: 0, max: 1, only_if: text_bool, description: Top-3 mass of the mean}
      - {name: conf_3, kind: float, min: 0, max: 1, only_if: text_bool, description: Mean of the two models' own top-3 mass}
      - {name: conf_1, kind: float, min: 0, max: 1, only_if: text_bool, description: Mean of the two models' own top-1 mass}
      - {name: same_3, kind: float, allowed: [0, 0.2, 0.5, 1], only_if: text_bool, description: Jaccard index of the two models' top three}
      - {name: same_1, kind: bool, only_if: text_bool, description: Whether their top classes agree}
      - {name: labelled, kind: bool, counted_as: value_labelled, description: Whether `conf_3` and `same_3` reach their thresholds}
    optional:
      - {name: relevance, kind: float, min: 0, max: 1, only_if: text_bool, description: How likely the text is to be about heritage at all}
      - {name: corrected, kind: text, nullable: true, description: "The class that a person gave the post, which then has all the probability, or `none` if they took its label away"}

  - name: Attribute_Labels
    file: Attribute_Labels.csv
    id: ID
    description: Heritage attributes, as two models see them in the photo.
    fields:
      - {name: ID, kind: id, description: Photo ID}
      - {block: probs, vocabulary: attributes, min: 0, max: 1, sums_to_one: true, description: Mean of the two models' probabilities}
      - {name: category, kind: text, vocabulary: attribute_categories, nullable: true, description: "The class that both models choose, or empty"}
      - {name: category_id, kind: int, min: -1, max: 8, description: "Its number, or -1"}
      - {name: category_vote, kind: text, vocabulary: attribute_categories, description: The first model's class}
      - {name: cat_id_vote, kind: int, min: 0, max: 8, description: Its number}
      - {name: category_stack, kind: text, vocabulary: attribute_categories, description: The second model's class}
      - {name: cat_id_stack, kind: int, min: 0, max: 8, description: Its number}
      - {name: conf, kind: float, min: 0, max: 1, description: Mean of the two models' top-1 probability}
      - {name: category_same, kind: bool, description: Whether the models agree}
      - {name: labelled, kind: bool, counted_as: attribute_labelled, description: Whether they agree and `conf` reaches its threshold}
    optional:
      - {name: corrected, kind: text, nullable: true, description: "The class that a person gave the post, which then has all the probability, or `none` if they took its label away"}

  - name: Edge_List
    file: Edge_List.csv
    description: Every linked pair of posts, in both directions, without self-links.
    fields:
      - {name: "0", kind: id, description: Photo ID of one end}
      - {name: "1", kind: id, description: Photo ID of the other}
      - {name: Week_0, kind: int, nullable: true, description: "Year and week, as 202205"}
      - {name: Week_1, kind: int, nullable: true, description: The same for the other end}
      - {name: dist, kind: float, nullable: true, description: Steps between the two weeks}
      - {name: Temporal_Similarity, kind: float, min: 0, max: 1, nullable: true, description: Temporal weight}
      - {name: User_0, kind: text, nullable: true, description: "Owner; an owner code in an export"}
      - {name: User_1, kind: text, nullable: true, description: The same for the other end}
      - {name: relationship, kind: int, min: 0, max: 3, nullable: true, description: "3 for one owner, else how many of contact and shared groups hold"}
      - {name: Social_Similarity, kind: float, min: 0, max: 1, nullable: true, description: Social weight}
      - {name: GEO_0, kind: text, nullable: true, description: Street node}
      - {name: GEO_1, kind: text, nullable: true, description: The same for the other end}
      - {name: geo_distance, kind: text, nullable: true, description: "Travel time in seconds; in an export, empty beyond the limit"}
      - {name: Spatial_Similarity, kind: float, min: 0, max: 1, nullable: true, description: Spatial weight}
      - {name: One_Edge, kind: bool, description: Whether any link joins the two}
      - {name: Same_Node, kind: bool, description: Whether both ends are one post}

  - name: GEO_metadata
    file: GEO_metadata.csv
    id: index
    partial: true
    description: The published context of each post.
    fields:
      - {name: index, kind: id, description: "Photo ID; where the name stands twice, the second"}
      - {name: owner, kind: text, description: "Flickr user ID, which never enters a release"}
      - {name: taken, kind: datetime, description: When the photo was taken}
      - {name: lat, kind: float, min: -90, max: 90, description: Latitude}
      - {name: lon, kind: float, min: -180, max: 180, description: Longitude}
      - {name: revised_text, kind: text, nullable: true, description: The cleaned text}
      - {name: GEO_node, kind: id, description: The nearest street node}

  - name: social_links
    file: social_links.csv
    partial: true
    unnamed_lead: 2
    description: Every ordered pair of owners.
    fields:
      - {name: first, kind: text, description: One owner}
      - {name: second, kind: text, description: The other}
      - {name: friend, kind: bool, description: Whether the first lists the second as a contact}
      - {name: interest, kind: float, min: 0, max: 1, nullable: true, description: Jaccard index of their groups}

  - name: Posts
    id: id
    description: The context of each post, as a release holds it.
    fields:
      - {name: id, kind: id, description: Photo ID}
      - {name: taken, kind: datetime, description: "When the photo was taken, in local time"}
      - {name: lat, kind: float, min: -90, max: 90, description: "Latitude; a built city rounds it to 3 decimals unless its recipe asks"}
      - {name: lon, kind: float, min: -180, max: 180, description: "Longitude, likewise"}
      - {name: owner, kind: int, min: 0, description: "Owner code, counted from 0 in order of first post"}
      - {name: street_node, kind: id, nullable: true, description: "OpenStreetMap ID of the nearest street node; empty in a built city"}
      - {name: text, kind: text, nullable: true, description: "The cleaned text, without the lead-ins of `revised_text`; empty in a built city unless its recipe asks"}

node_times_file: GEO_node_dist.csv

arrays:
  - {file: Visual_Features.npy, holds: tables, dtype: object, members: {Visual_Features: []}, description: "The table, pickled"}
  - {file: Textual_Features.npy, holds: tables, dtype: object, members: {Textual_Features: []}, description: "The table, pickled"}
  - {file: labels.npz, holds: tables, dtype: object, members: {Value_Labels: [VAL_LAB], Attribute_Labels: [ATT_LAB]}, description: "The two label tables, pickled. The other arrays follow the row order of `VAL_LAB`"}
  - {file: node_types.npy, holds: flags, dtype: int64, description: 1 where the post has text}
  - {file: train_val_test_idx.npz, holds: splits, dtype: int64, members: {train: [train_idx, train], val: [val_idx, val], test: [test_idx, test]}, description: Row numbers of each split}
  - {file: A_simp.npz, holds: matrix, dtype: int64, links: simple, description: Ones on the union of the link types}

parts:
  ids: {description: The photo IDs in row order}
  values: {tables: [Value_Labels], description: Heritage value labels}
  attributes: {tables: [Attribute_Labels], description: Heritage attribute labels}
  splits: {description: "Row numbers of train, val and test"}
  features: {tables: [Visual_Features, Textual_Features], description: The feature matrix and the other columns of its tables}
  visual: {tables: [Visual_Features], stands_in_for: features, description: The visual features alone}
  textual: {tables: [Textual_Features], stands_in_for: features, description: The text features alone}
  posts: {tables: [Posts], description: "Time, place, owner code and text"}
  temporal: {description: "Temporal links, factored by week"}
  social: {description: "Social links, factored by owner"}
  spatial: {description: "Spatial links, factored by street node"}
  simple: {description: The edge count of their union}

paper_rules:
  value_confidence: 0.75
  value_agreement: 0.5
  attribute_confidence: 0.7
  split_seed: 42
  weeks: paper
  next_week: with_posts
  next_week_weight: 0.5
  contact_weight: 0.3333333333333333
  group_weight: 0.3333333333333333
  group_overlap: 0.05
  travel: car
  walking_kph: 5
  travel_limit_seconds: 20
  scene_weights: clamped
  repeated_text: first
default_changes:
  value_relevance: 0.5
  weeks: iso
  next_week: calendar
  travel: walk
  travel_limit_seconds: 240
  scene_weights: real
  repeated_text: all
  cleaning: gentle

feature_blocks:
  image: {table: Visual_Features, fields: [embedding], made_by: [image]}
  faces: {table: Visual_Features, fields: [Face_num_faces, Face_prob, Face_ratio], made_by: [faces]}
  scenes: {table: Visual_Features, fields: [scenes], made_by: [image, scenes, scene_weights]}
  scene_attributes: {table: Visual_Features, fields: [scene_attributes], made_by: [image, scenes]}
  text: {table: Textual_Features, fields: [embedding], made_by: [text, translation, repeated_text, cleaning]}
  languages: {table: Textual_Features, fields: [languages], made_by: [text, translation, repeated_text, cleaning]}

published_checkpoints: {image: wideresnet18_places365.pth.tar}
feature_space:
  models:
    image: Places365 wideresnet18
    faces: MTCNN
    text: bert-base-uncased fine-tuned on WHOSe_Heritage, pooler output
    translation: Google Translate
  rules: {scene_weights: clamped, repeated_text: first}

configs:
  - name: venice
    version: 1.0.0
    description: Venice, as published
    centre: {lat: 45.438759, lon: 12.327145}
    radius_km: 5
    expected: {
      posts: 2951, with_text: 1761, value_labelled: 756, attribute_labelled: 1356,
      train: 361, val: 695, test: 695,
      temporal_edges: 249120, social_edges: 242576, spatial_edges: 221414, simple_edges: 534513,
      temporal_groups: 271, social_groups: 330, spatial_groups: 935}
    files:
      - {source: Heri_Graphs, path: dataset/Venice/Attribute_Labels.csv, git_blob: "45f330668f36fceeae255168057374bc44cb62c7"}
      - {source: Heri_Graphs, path: dataset/Venice/Textual_Features.csv, git_blob: "579ce3507c504784664b8189a0cf78e09252bf51"}
      - {source: Heri_Graphs, path: dataset/Venice/Value_Labels.csv, git_blob: "a4b839631327ab5de6a440abe9f91ea1d1194d51"}
      - {source: Heri_Graphs, path: dataset/Venice/Visual_Features.csv, git_blob: "e16be840e75ff4644d7e26caf3b2b0733ac445ea"}
      - {source: Heri_Graphs, path: dataset_np/Venice/A_SOC.npz, git_blob: "d7ae147cf394e40363236f7ecc1e637d987f7d64"}
      - {source: Heri_Graphs, path: dataset_np/Venice/A_SPA.npz, git_blob: "fe4dc51633c2cf40fa1a950d4025433145a5cf89"}
      - {source: Heri_Graphs, path: dataset_np/Venice/A_TEM.npz, git_blob: "0ee5e805acaeef072ebbb90178a5ee6cb9503508"}
      - {source: Heri_Graphs, path: dataset_np/Venice/A_simp.npz, git_blob: "600839287abd82eb318ed87da116fd6fee8f8125"}
      - {source: Heri_Graphs, path: dataset_np/Venice/Textual_Features.npy, git_blob: "5c985f2dac7755a71ea90109e8ed8df3aa29c150"}
      - {source: Heri_Graphs, path: dataset_np/Venice/Visual_Features.npy, git_blob: "0418888d3705060be5e6f95c7c90a9ab5cd377ce"}
      - {source: Heri_Graphs, path: dataset_np/Venice/labels.npz, git_blob: "ceed664d3cc1bd6c6ddb479c5df5cdd53223dfe6"}
      - {source: Heri_Graphs, path: dataset_np/Venice/node_types.npy, git_blob: "80c2e2b8a6314ae911752cb531692fd1710ab1d5"}
      - {source: Heri_Graphs, path: dataset_np/Venice/train_val_test_idx.npz, git_blob: "80fd18145ba832e3fef3ee2254cd9f12ed089524"}
      - {source: Heri_Graphs, path: Venezia/data_storage/GEO_metadata.csv, git_blob: "977e58c0b60ef76c8daa2a1ea6ba0b129387f05f"}
      - {source: Heri_Graphs, path: Venezia/data_storage/GEO_node_dist.csv, git_blob: "550d51f99fcdead2a069f411eb960947668a2dae"}
      - {source: Heri_Graphs, path: Venezia/data_storage/social_links.csv, git_blob: "b6ff6786fd48696fbf957611e65a61836f1e7227"}

  - name: suzhou
    version: 1.0.0
    description: Suzhou, as published, with its graph built from the context files
    centre: {lat: 31.3023, lon: 120.6313}
    radius_km: 5
    expected: {
      posts: 3137, with_text: 754, value_labelled: 322, attribute_labelled: 1151,
      train: 95, val: 641, test: 642,
      temporal_edges: 293328, social_edges: 602821, spatial_edges: 415049, simple_edges: 916496,
      temporal_groups: 117, social_groups: 95, spatial_groups: 318}
    files:
      - {source: Heri_Graphs, path: dataset/Suzhou/Attribute_Labels.csv, git_blob: "031c2c5692490986d2e9b259fc2fdf51f27c6496"}
      - {source: Heri_Graphs, path: dataset/Suzhou/Textual_Features.csv, git_blob: "851980b451d249b6e4baee9f41ee0225d04f3e68"}
      - {source: Heri_Graphs, path: dataset/Suzhou/Value_Labels.csv, git_blob: "bac41b3d8a51ff47e442ac80c9f74d83b179a1cf"}
      - {source: Heri_Graphs, path: dataset/Suzhou/Visual_Features.csv, git_blob: "1a5bbda138e4e0e21719601eafad48da53049ffe"}
      - {source: Heri_Graphs, path: Suzhou/data_storage/GEO_metadata.csv, git_blob: "d5467d7c0a0d23707c3c5ebdfb827093941756f9"}
      - {source: Heri_Graphs, path: Suzhou/data_storage/GEO_node_dist.csv, git_blob: "174316fe603c44c00acd98b64fc1775862ee7587"}
      - {source: Heri_Graphs, path: Suzhou/data_storage/social_links.csv, git_blob: "99313fad96670ed096b5b2b477f9de96f3935fae"}

  - name: amsterdam
    version: 1.0.0
    description: Amsterdam, as published, with its graph built from the context files
    centre: {lat: 52.365, lon: 4.887778}
    radius_km: 2
    expected: {
      posts: 3727, with_text: 2904, value_labelled: 1247, attribute_labelled: 1825,
      train: 560, val: 976, test: 976,
      temporal_edges: 692839, social_edges: 877584, spatial_edges: 135079, simple_edges: 1271171}
    unconfirmed: [temporal_edges, social_edges, spatial_edges, simple_edges]
    files:
      - {source: Heri_Graphs, path: dataset/Amsterdam/Attribute_Labels.csv, git_blob: "e5a9f864deddb33db2ea39908d24222c78f1b346"}
      - {source: Heri_Graphs, path: dataset/Amsterdam/Textual_Features.csv, git_blob: "84c5d4a3b89458421a15aeeccb297b93f83d073a"}
      - {source: Heri_Graphs, path: dataset/Amsterdam/Value_Labels.csv, git_blob: "231267a89c0d0b46580d67a1cf59cab13e351840"}
      - {source: Heri_Graphs, path: dataset/Amsterdam/Visual_Features.csv, git_blob: "2120bc333522acdf6d436929d9187aef172a6f4c"}
      - {source: Heri_Graphs, path: Amsterdam/data_storage/GEO_metadata.csv, git_blob: "4e721ed8e05356b92038650ffca2c664a6885b34"}
      - {source: Heri_Graphs, path: Amsterdam/data_storage/GEO_node_dist.csv, git_blob: "648548ba11f02333e8e4fe2d68572bfd207da69d"}
      - {source: Heri_Graphs, path: Amsterdam/data_storage/social_links.csv, git_blob: "0bb82c5db96e37cf5b4075ddc69d606f98c8e8a4"}

  - name: venice_xl
    version: 1.0.0
    description: Venice without the cap of 5,000 posts, as published
    centre: {lat: 45.438759, lon: 12.327145}
    radius_km: 5
    expected: {
      posts: 80963, with_text: 49823, value_labelled: 25771, attribute_labelled: 37289,
      train: 11569, val: 19961, test: 19961,
      temporal_edges: 35527354, social_edges: 38170651, spatial_edges: 101046098, simple_edges: 145005270,
      temporal_groups: 912, social_groups: 6077, spatial_groups: 3571}
    # The published spatial count takes in any NaN, and nodes with equal rows make one group here.
    unconfirmed: [spatial_edges, simple_edges, spatial_groups]
    files:
      - {source: Heri_Graphs, path: dataset/Venice-XL/Attribute_Labels.csv, git_blob: "f89414e5f895e1438576c96d96d41e16bc558996"}
      - {source: Heri_Graphs, path: dataset/Venice-XL/Value_Labels.csv, git_blob: "af7663c74cc69a9e2ef87252dbd3618efb97ac6b"}
      - source: drive
        path: Venice-XL.zip
        url: https://drive.google.com/uc?id=1QZ5tyUWs6jYjh7mJrsnpou76iy-vb0CA
        members: [
          Visual_Features.npy, Textual_Features.npy, labels.npz, node_types.npy,
          train_val_test_idx.npz, A_TEM.npz, A_SOC.npz, A_SPA.npz, A_simp.npz]

  - name: demo
    version: 1.0.0
    description: A synthetic city for trying the package; no post in it is real
    synthetic_posts: 1000

resources:
  ouv_with_splits_full.csv:
    source: WHOSe_Heritage
    path: Data/ouv_with_splits_full.csv
    git_blob: "b7d967155a876e03f25aaf4ce1a68a4d55cb8dfd"
  sd_full.csv:
    source: WHOSe_Heritage
    path: Data/sd_full.csv
    git_blob: "6e9879837ea9ee4fdb7f9ea15d83bf942d3eea1b"
  # What the value labellers learn from, besides WHOSe. Suzhou tests them, and must stay out.
  venice_sentences.csv:
    source: Heri_Graphs
    path: Venezia/data_storage/sentences.csv
    git_blob: "034f3cdbda11d76c710944fedf66dc5a360c0536"
  venice_sentence_posts.csv:
    source: Heri_Graphs
    path: Venezia/data_storage/metadata_compare.csv
    git_blob: "0fed058b6978eca39a4b7347e95565f590192e91"
  amsterdam_sentences.csv:
    source: Heri_Graphs
    path: Amsterdam/data_storage/sentences.csv
    git_blob: "718d653ba3f8f7dc1e779e5c9129530e7c7dad77"
  amsterdam_sentence_posts.csv:
    source: Heri_Graphs
    path: Amsterdam/data_storage/metadata_compare.csv
    git_blob: "2f76f67949a4f85189a2798f99e8d6d92921892c"
  IO_places365.txt:
    source: places365
    path: IO_places365.txt
    git_blob: "56047f7252b3ed9bf4582435d923ad4d6bacf1e9"
  W_sceneattribute_wideresnet18.npy:
    source: places365
    path: W_sceneattribute_wideresnet18.npy
    git_blob: "f9a10dd9ed4aa11b4fb301b76da8b094da08db71"
    sha256: e461a87505efe4bd3bb13f254447060a0c009698007f5da73fcb537da194ee6b
    url: https://raw.githubusercontent.com/CSAILVision/places365/6f4647534a09374acf1f5d702566071b96c9a1b8/W_sceneattribute_wideresnet18.npy
  wideresnet18_places365.pth.tar:
    source: places365
    path: wideresnet18_places365.pth.tar
    git_blob: "d42fc451f23eb456b04e5ff99f95a25f5e163f9f"
    sha256: f00745d59b9dd703863a5db3d9e28b63688397668cf73d9bffc13f1561dcb1c6
    url: http://places2.csail.mit.edu/models_places365/wideresnet18_places365.pth.tar

vocabularies:
  # The classes of the attributes, as the `category` columns spell them.
  attribute_categories: [
    architectural elements, form, gastronomy, interior, landscape scenery and natural features,
    monuments, people, product, urban scenery]
  settings: [indoor, outdoor]
  languages: [English, Local_Lang, Other_Lang]
  # The class lists of Places365 (Zhou et al., MIT licence) and of the SUN attributes.
  scenes: [
    airfield, airplane_cabin, airport_terminal, alcove, alley, amphitheater, amusement_arcade,
    amusement_park, apartment_building/outdoor, aquarium, aqueduct, arcade, arch,
    archaelogical_excavation, archive, arena/hockey, arena/performance, arena/rodeo, army_base,
    art_gallery, art_school, art_studio, artists_loft, assembly_line, athletic_field/outdoor,
    atrium/public, attic, auditorium, auto_factory, auto_showroom, badlands, bakery/shop,
    balcony/exterior, balcony/interior, ball_pit, ballroom, bamboo_forest, bank_vault, banquet_hall,
    bar, barn, barndoor, baseball_field, basement, basketball_court/indoor, bathroom, bazaar/indoor,
    bazaar/outdoor, beach, beach_house, beauty_salon, bedchamber, bedroom, beer_garden, beer_hall,
    berth, biology_laboratory, boardwalk, boat_deck, boathouse, bookstore, booth/indoor,
    botanical_garden, bow_window/indoor, bowling_alley, boxing_ring, bridge, building_facade,
    bullring, burial_chamber, bus_interior, bus_station/indoor, butchers_shop, butte, cabin/outdoor,
    cafeteria, campsite, campus, canal/natural, canal/urban, candy_store, canyon, car_interior,
    carrousel, castle, catacomb, cemetery, chalet, chemistry_lab, childs_room, church/indoor,
    church/outdoor, classroom, clean_room, cliff, closet, clothing_store, coast, cockpit,
    coffee_shop, computer_room, conference_center, conference_room, construction_site, corn_field,
    corral, corridor, cottage, courthouse, courtyard, creek, crevasse, crosswalk, dam, delicatessen,
    department_store, desert/sand, desert/vegetation, desert_road, diner/outdoor, dining_hall,
    dining_room, discotheque, doorway/outdoor, dorm_room, downtown, dressing_room, driveway,
    drugstore, elevator/door, elevator_lobby, elevator_shaft, embassy, engine_room, entrance_hall,
    escalator/indoor, excavation, fabric_store, farm, fastfood_restaurant, field/cultivated,
    field/wild, field_road, fire_escape, fire_station, fishpond, flea_market/indoor,
    florist_shop/indoor, food_court, football_field, forest/broadleaf, forest_path, forest_road,
    formal_garden, fountain, galley, garage/indoor, garage/outdoor, gas_station, gazebo/exterior,
    general_store/indoor, general_store/outdoor, gift_shop, glacier, golf_course, greenhouse/indoor,
    greenhouse/outdoor, grotto, gymnasium/indoor, hangar/indoor, hangar/outdoor, harbor,
    hardware_store, hayfield, heliport, highway, home_office, home_theater, hospital, hospital_room,
    hot_spring, hotel/outdoor, hotel_room, house, hunting_lodge/outdoor, ice_cream_parlor, ice_floe,
    ice_shelf, ice_skating_rink/indoor, ice_skating_rink/outdoor, iceberg, igloo, industrial_area,
    inn/outdoor, islet, jacuzzi/indoor, jail_cell, japanese_garden, jewelry_shop, junkyard, kasbah,
    kennel/outdoor, kindergarden_classroom, kitchen, lagoon, lake/natural, landfill, landing_deck,
    laundromat, lawn, lecture_room, legislative_chamber, library/indoor, library/outdoor,
    lighthouse, living_room, loading_dock, lobby, lock_chamber, locker_room, mansion,
    manufactured_home, market/indoor, market/outdoor, marsh, martial_arts_gym, mausoleum, medina,
    mezzanine, moat/water, mosque/outdoor, motel, mountain, mountain_path, mountain_snowy,
    movie_theater/indoor, museum/indoor, museum/outdoor, music_studio, natural_history_museum,
    nursery, nursing_home, oast_house, ocean, office, office_building, office_cubicles, oilrig,
    operating_room, orchard, orchestra_pit, pagoda, palace, pantry, park, parking_garage/indoor,
    parking_garage/outdoor, parking_lot, pasture, patio, pavilion, pet_shop, pharmacy, phone_booth,
    physics_laboratory, picnic_area, pier, pizzeria, playground, playroom, plaza, pond, porch,
    promenade, pub/indoor, racecourse, raceway, raft, railroad_track, rainforest, reception,
    recreation_room, repair_shop, residential_neighborhood, restaurant, restaurant_kitchen,
    restaurant_patio, rice_paddy, river, rock_arch, roof_garden, rope_bridge, ruin, runway, sandbox,
    sauna, schoolhouse, science_museum, server_room, shed, shoe_shop, shopfront,
    shopping_mall/indoor, shower, ski_resort, ski_slope, sky, skyscraper, slum, snowfield,
    soccer_field, stable, stadium/baseball, stadium/football, stadium/soccer, stage/indoor,
    stage/outdoor, staircase, storage_room, street, subway_station/platform, supermarket, sushi_bar,
    swamp, swimming_hole, swimming_pool/indoor, swimming_pool/outdoor, synagogue/outdoor,
    television_room, television_studio, temple/asia, throne_room, ticket_booth, topiary_garden,
    tower, toyshop, train_interior, train_station/platform, tree_farm, tree_house, trench, tundra,
    underwater/ocean_deep, utility_room, valley, vegetable_garden, veterinarians_office, viaduct,
    village, vineyard, volcano, volleyball_court/outdoor, waiting_room, water_park, water_tower,
    waterfall, watering_hole, wave, wet_bar, wheat_field, wind_farm, windmill, yard, youth_hostel,
    zen_garden]
  scene_attributes: [
    boating, driving, biking, transporting, sunbathing, touring, hiking, climbing, camping, reading,
    studying, training, research, diving, swimming, bathing, eating, cleaning, socializing,
    congregating, waiting in line, competing, sports, exercise, playing, gaming, spectating,
    farming, constructing, shopping, medical activity, working, using tools, digging,
    conducting business, praying, fencing, railing, wire, railroad, trees, grass, vegetation,
    shrubbery, foliage, leaves, flowers, asphalt, pavement, shingles, carpet, brick, tiles,
    concrete, metal, paper, wood, vinyl, plastic, cloth, sand, rock, dirt, marble, glass, surf,
    ocean, running water, still water, ice, snow, clouds, smoke, fire, natural light, sunny,
    indoor lighting, aged, glossy, matte, sterile, moist, dry, dirty, rusty, warm, cold, natural,
    man-made, open area, semi-enclosed area, enclosed area, far-away horizon, no horizon,
    rugged scene, vertical components, horizontal components, symmetrical, cluttered space, scary,
    soothing, stressful]
