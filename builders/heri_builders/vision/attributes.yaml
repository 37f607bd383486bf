# How photos get heritage attributes without training photos. The keys are the spec's
# `attribute_categories`. The prompts and the grouping of scenes are model-labelled: a language
# model wrote them from the names of the classes.

# The first labeller compares a photo with each prompt. A class scores as its best prompt.
prompt_template: "a photo of {}."
# Softens SigLIP's logits, so that the published threshold lets through about half of mixed photos.
temperature: 2
prompts:
  architectural elements:
    - an architectural detail of a building
    - a window or a door of a building, close up
    - a balcony, close up
    - carved ornament on a facade
    - columns and arches, close up
    - a roof or a dome, close up
    - an old wall, close up
  form:
    - a street in a town
    - a narrow alley
    - a town square
    - a canal between houses
    - a bridge in a city
    - a fountain or a statue in a public space
    - a street lamp or a street sign
  gastronomy:
    - food on a plate
    - a drink in a cup or a glass
    - a meal at a restaurant
    - fruit and vegetables
    - cakes and sweets
  interior:
    - the interior of a room
    - the inside of a church or a temple
    - a hall inside a museum or a palace
    - the inside of a shop
    - an indoor corridor or staircase
  landscape scenery and natural features:
    - a natural landscape
    - a park or a garden with trees
    - the sea, a lake or a river
    - hills and countryside
    - a sunset sky
    - flowers and plants
    - an animal
  monuments:
    - a historic building
    - a church
    - a temple, a pagoda or a mosque
    - a palace or a castle
    - a tower
    - a modern building
    - ancient ruins
  people:
    - a portrait of a person
    - a group of people
    - a crowd at a festival
    - people in costume
    - people at work
    - people playing sport or music
  product:
    - a handmade craft object
    - a painting or an artwork
    - an exhibit in a museum
    - goods and souvenirs for sale
    - a manufactured product
    - a vehicle, close up
  urban scenery:
    - a city skyline
    - a panorama of a city
    - an aerial view of a town
    - the rooftops of a town
    - a city waterfront from afar

# The second labeller adds up the probabilities of each class's Places365 scenes.
# A scene that stands under several classes is shared equally between them.
scenes:
  architectural elements: [
    alcove, arcade, arch, balcony/exterior, balcony/interior, barndoor, bow_window/indoor,
    building_facade, doorway/outdoor, elevator/door, fire_escape, porch, shopfront, staircase,
  ]
  form: [
    alley, amusement_park, aqueduct, arcade, bazaar/outdoor, boardwalk, bridge, bus_station/indoor,
    campus, canal/urban, carrousel, cemetery, construction_site, courtyard, crosswalk, driveway,
    excavation, fountain, garage/outdoor, gas_station, gazebo/exterior, general_store/outdoor,
    highway, junkyard, kennel/outdoor, loading_dock, lock_chamber, market/outdoor, medina,
    moat/water, parking_garage/outdoor, parking_lot, patio, phone_booth, pier, playground, plaza,
    promenade, railroad_track, residential_neighborhood, restaurant_patio, roof_garden,
    rope_bridge, shopfront, slum, street, subway_station/platform, swimming_pool/outdoor,
    ticket_booth, train_station/platform, viaduct,
  ]
  gastronomy: [
    bakery/shop, bar, beer_garden, beer_hall, butchers_shop, cafeteria, candy_store, coffee_shop,
    delicatessen, dining_hall, fastfood_restaurant, food_court, ice_cream_parlor, market/indoor,
    pantry, pizzeria, pub/indoor, restaurant, restaurant_kitchen, restaurant_patio, sushi_bar,
  ]
  interior: [
    airplane_cabin, airport_terminal, alcove, amusement_arcade, archive, art_gallery, artists_loft,
    assembly_line, atrium/public, attic, auditorium, bank_vault, banquet_hall, bar, basement,
    bathroom, bedchamber, bedroom, berth, biology_laboratory, bookstore, booth/indoor,
    bow_window/indoor, bowling_alley, burial_chamber, bus_interior, cafeteria, car_interior,
    catacomb, chemistry_lab, childs_room, church/indoor, classroom, clean_room, closet, cockpit,
    computer_room, conference_room, corridor, department_store, dining_hall, dining_room,
    dorm_room, elevator_lobby, elevator_shaft, engine_room, entrance_hall, escalator/indoor,
    food_court, galley, garage/indoor, hangar/indoor, home_office, home_theater, hospital_room,
    hotel_room, jacuzzi/indoor, jail_cell, kitchen, laundromat, lecture_room, legislative_chamber,
    library/indoor, living_room, lobby, locker_room, mezzanine, movie_theater/indoor,
    museum/indoor, natural_history_museum, nursery, office, office_cubicles,
    parking_garage/indoor, physics_laboratory, playroom, pub/indoor, reception, recreation_room,
    restaurant, sauna, science_museum, server_room, shopping_mall/indoor, shower, stable,
    staircase, storage_room, supermarket, swimming_pool/indoor, television_room, throne_room,
    train_interior, utility_room, waiting_room, wet_bar, youth_hostel,
  ]
  landscape scenery and natural features: [
    aquarium, badlands, bamboo_forest, beach, botanical_garden, butte, campsite, canal/natural,
    canyon, cliff, coast, corn_field, corral, creek, crevasse, dam, desert/sand,
    desert/vegetation, desert_road, farm, field/cultivated, field/wild, field_road, fishpond,
    forest/broadleaf, forest_path, forest_road, formal_garden, glacier, golf_course,
    greenhouse/indoor, greenhouse/outdoor, grotto, hayfield, hot_spring, ice_floe, ice_shelf,
    iceberg, igloo, islet, japanese_garden, lagoon, lake/natural, landfill, lawn, marsh,
    moat/water, mountain, mountain_path, mountain_snowy, ocean, orchard, park, pasture,
    picnic_area, pond, rainforest, rice_paddy, river, rock_arch, ski_slope, sky, snowfield, swamp,
    swimming_hole, topiary_garden, tree_farm, tree_house, trench, tundra, underwater/ocean_deep,
    valley, vegetable_garden, vineyard, volcano, waterfall, watering_hole, wave, wheat_field,
    wind_farm, yard, zen_garden,
  ]
  monuments: [
    amphitheater, apartment_building/outdoor, aqueduct, arch, archaelogical_excavation, barn,
    beach_house, boathouse, building_facade, cabin/outdoor, castle, chalet, church/outdoor,
    cottage, courthouse, diner/outdoor, embassy, fire_station, hangar/outdoor, hospital,
    hotel/outdoor, house, hunting_lodge/outdoor, inn/outdoor, kasbah, library/outdoor, lighthouse,
    mansion, manufactured_home, mausoleum, mosque/outdoor, motel, museum/outdoor, oast_house,
    office_building, pagoda, palace, pavilion, ruin, schoolhouse, shed, skyscraper,
    synagogue/outdoor, temple/asia, tower, water_tower, windmill,
  ]
  people: [
    amusement_park, arena/hockey, arena/performance, arena/rodeo, army_base, art_school,
    athletic_field/outdoor, ball_pit, ballroom, baseball_field, basketball_court/indoor,
    bazaar/outdoor, beauty_salon, beer_garden, beer_hall, boat_deck, boxing_ring, bullring,
    classroom, conference_center, discotheque, dressing_room, football_field, gymnasium/indoor,
    ice_skating_rink/indoor, ice_skating_rink/outdoor, kindergarden_classroom, market/outdoor,
    martial_arts_gym, music_studio, nursing_home, operating_room, orchestra_pit, racecourse,
    raceway, raft, sandbox, soccer_field, stadium/baseball, stadium/football, stadium/soccer,
    stage/indoor, stage/outdoor, television_studio, veterinarians_office,
    volleyball_court/outdoor, water_park,
  ]
  product: [
    art_gallery, art_studio, auto_factory, auto_showroom, bazaar/indoor, bookstore,
    clothing_store, drugstore, fabric_store, flea_market/indoor, florist_shop/indoor,
    general_store/indoor, gift_shop, hardware_store, jewelry_shop, museum/indoor,
    natural_history_museum, pet_shop, pharmacy, repair_shop, shoe_shop, toyshop,
  ]
  urban scenery: [
    airfield, downtown, harbor, heliport, industrial_area, landing_deck, oilrig, runway,
    ski_resort, skyscraper, village,
  ]

# No scene stands for a portrait. So this class takes a share of the probability that grows with
# the faces' part of the image, up to `share` when they cover `area` of it.
faces: {category: people, area: 0.04, share: 0.8}

# Places365's scene attributes are bare words. These make prompts of them and of the scenes.
scene_template: "a photo of a {}."
scene_attribute_template: "a photo of a scene with {}."
