"""Words that switch no feature on: stand-ins for the marked words, and fillers."""

from manifold_jax.data.corpus.marked import phrases

AMOUNTS = phrases("some several many various more those these the a_few some_more lots_of")
SPANS = phrases("some several many a_few")
LOOKS = phrases("""
    plain striped patterned spotted large small big soft old thin thick heavy padded woven checked quilted
    oversized ordinary lightweight waterproof very_large fairly_big rather_small very_old
""")
OBJECTS = phrases("""
    books lamps chairs pencils candles blankets towels pillows clocks mirrors cameras radios magazines
    postcards stamps maps notebooks envelopes baskets buckets hammers ladders batteries cables bicycles
    guitars drums puzzles toys kites umbrellas carpets curtains vases posters paintings calendars folders
    helmets tents ropes brushes magnets shelves stools tiles tools tickets novels records laptops printers
    speakers cushions lanterns benches keyboards telescopes pens badges
    desk_lamps board_games picture_frames garden_tools
""")
PLACES = phrases("""
    town class camp college school the_city the_village the_suburbs the_valley
    the_mountains the_countryside the_market the_station the_library the_museum the_office the_warehouse
    the_harbour the_park the_mall the_workshop the_capital the_forest the_plaza the_hills the_square
    the_hotel the_airport the_basement the_courtyard the_theatre the_lobby the_studio the_district
""")
NAMELESS = phrases("""
    somebody someone the_teacher the_driver the_manager the_student the_tourist the_engineer
    the_pilot the_lawyer the_artist the_clerk the_owner the_porter the_trader the_librarian the_courier
    the_architect the_caretaker the_photographer the_receptionist the_electrician
    the_shopkeeper the_translator the_scientist the_journalist the_carpenter the_apprentice
    the_musician the_reporter the_mechanic the_plumber a_visitor a_customer
    a_stranger a_colleague a_traveller a_volunteer an_assistant an_intern an_accountant my_neighbour
    my_cousin my_sister my_uncle our_guide our_landlord your_brother your_aunt their_tenant
""")
OUTER_SPOTS = phrases("""
    sleeve collar pocket cuff hood belt lapel strap zip buckle hem cap lanyard apron satchel wallet
""")
MOTIFS = phrases("""
    bridge tower boat train tree cloud castle lighthouse windmill river gate wheel key bell anchor engine
    arch fence tractor chimney planet leaf staircase fountain island compass
""")
FILLERS = {
    "garment": phrases("coat jacket scarf shirt sweater hat cardigan raincoat vest cloak blazer overcoat"),
    "holder": phrases("bag box sack case backpack suitcase hamper bundle package holdall carton pouch"),
    "cover": phrases("cloth sheet canopy tarpaulin awning banner parasol"),
    "mark": phrases("sticker smudge speck patch mark streak label"),
    "image": phrases("sketch drawing photo diagram picture model sculpture print"),
    "units": phrases("minutes hours days weeks"),
    "event": phrases("trip visit meeting journey tour conference rehearsal lecture shift concert interview"),
    "period": phrases("morning afternoon evening day week weekend season month"),
    # The empty entries make these optional.
    "when": ("",) * 12
    + phrases("""
        on_Monday on_Tuesday on_Wednesday on_Thursday on_Friday on_Saturday on_Sunday at_noon at_dawn at_dusk
        after_work before_sunset in_the_spring in_the_autumn at_closing_time
    """),
    "aside": ("",) * 16
    + phrases("""
        ,_as_usual ,_as_planned ,_after_all ,_in_the_end ,_by_the_way ,_this_time ,_for_the_record
        ,_according_to_the_schedule ,_as_the_notice_says ,_like_last_time
    """),
}
VERBS = tuple(  # base, third person, -ing, past, participle
    tuple(forms.split())
    for forms in phrases("""
        buy_buys_buying_bought_bought sell_sells_selling_sold_sold carry_carries_carrying_carried_carried
        bring_brings_bringing_brought_brought pack_packs_packing_packed_packed take_takes_taking_took_taken
        order_orders_ordering_ordered_ordered deliver_delivers_delivering_delivered_delivered
        collect_collects_collecting_collected_collected sort_sorts_sorting_sorted_sorted
        weigh_weighs_weighing_weighed_weighed choose_chooses_choosing_chose_chosen
        inspect_inspects_inspecting_inspected_inspected wrap_wraps_wrapping_wrapped_wrapped
        fetch_fetches_fetching_fetched_fetched unload_unloads_unloading_unloaded_unloaded
        arrange_arranges_arranging_arranged_arranged move_moves_moving_moved_moved
        photograph_photographs_photographing_photographed_photographed store_stores_storing_stored_stored
        display_displays_displaying_displayed_displayed examine_examines_examining_examined_examined
    """)
)
