"""Words and patterns of the reviews. No word belongs to two labels, or to a label and a filler."""

from manifold_jax.data.corpus.marked import phrases

TOPICS = {
    "clothing": phrases("""
        jacket scarf shirt sweater cardigan raincoat blazer overcoat dress skirt blouse hoodie waistcoat
        pullover gown tunic parka suit nightgown poncho
    """),
    "electronics": phrases("""
        laptop printer smartphone camera router monitor projector television charger scanner computer webcam
        modem calculator smartwatch microchip processor battery touchscreen console
    """),
    "food": phrases("""
        cake pie pizza sandwich burger curry soup salad cheese sausage pudding lasagne omelette bread steak
        casserole pastry risotto muffin stew
    """),
    "furniture": phrases("""
        sofa armchair table desk bookcase cupboard bed stool bench cabinet sideboard couch chair bookshelf
        recliner futon footstool nightstand mattress cot
    """),
    "instruments": phrases("""
        guitar violin piano flute trumpet cello clarinet saxophone harp banjo accordion trombone ukulele oboe
        harmonica drum mandolin tuba bassoon xylophone
    """),
    "vehicles": phrases("""
        car van truck bicycle scooter motorcycle tractor minibus jeep moped caravan lorry sedan limousine
        hatchback minivan motorbike trailer camper wagon
    """),
}
GRADES = (  # from 1 to 5
    phrases("awful terrible horrible dreadful appalling atrocious abysmal horrendous disgraceful disastrous"),
    phrases("poor weak disappointing sloppy inferior lacking flawed substandard unimpressive shaky"),
    phrases("average okay ordinary passable acceptable adequate middling tolerable moderate standard"),
    phrases("good nice pleasant solid pleasing reliable satisfying commendable likeable respectable"),
    phrases("superb excellent outstanding wonderful fantastic magnificent perfect amazing brilliant exceptional"),
)
ASPECTS = phrases("""
    service delivery packaging quality value advice support presentation handling communication timing
    pricing paperwork choice care organisation
""")
PLACES = phrases("""
    town midtown the_city the_village the_suburbs the_valley the_mountains the_countryside the_capital
    the_hills the_outskirts the_district the_arcade the_mall the_square the_neighbourhood the_centre
""")
NAMELESS = phrases("""
    I we they someone somebody my_neighbour my_cousin my_sister my_uncle my_boss my_nephew our_landlord
    our_teacher our_lodger a_colleague a_customer a_visitor a_relative a_student a_reader the_owner
    the_manager her_brother his_aunt their_tenant
""")
FILLERS = {
    "got": phrases("""
        bought ordered collected received chose found fetched reserved requested purchased spotted acquired
        inspected sampled selected picked_up paid_for asked_for tracked_down looked_at came_across sent_for
    """),
    "the": phrases("a a the this that another"),
    "shop": phrases("shop stall dealer seller supplier trader warehouse store outlet fair market depot"),
    "said": phrases("said wrote reported noted recalled remarked commented added claimed mentioned"),
    # The empty entries make these optional.
    "opening": ("",) * 8
    + phrases("""
        honestly, anyway, well, apparently, briefly, update: note: review: for_context, in_short, by_chance,
        as_planned, after_work, before_sunrise, without_warning, while_travelling, once_again, despite_rain,
        during_renovations, between_meetings, on_impulse, at_last, after_moving, while_visiting, reportedly,
        following_instructions, amid_roadworks, through_fog, after_queuing, before_closing, incidentally,
    """),
    "detail": ("",) * 10
    + phrases("""
        online secondhand downstairs nearby alone again early late unwrapped by_phone by_post in_person
        with_cash on_credit at_auction with_vouchers at_noon at_dusk for_charity for_school for_guests
    """),
}
# A sentence encoder all but loses a weekday in the middle of a long text, so it comes first.
DATES = ("On {day}.", "This {day}.", "Last {day}.", "It was {day}.", "{day} review.")
VERDICTS = (  # each `{grade}` is one graded phrase
    "{grade} {aspect}, {grade} {aspect}",
    "{grade} {aspect} and {grade} {aspect}",
    "{grade} {aspect} with {grade} {aspect}",
    "{aspect} {grade}, {aspect} {grade}",
    "{aspect} was {grade}, {aspect} {grade}",
    "{aspect} seemed {grade}, overall {grade}",
    "{grade} {aspect}, {grade} overall",
    "{grade} {aspect}, {grade} {aspect}, {grade} {aspect}",
    "{aspect} {grade}, {aspect} {grade}, overall {grade}",
    "{grade} {aspect}, {grade} {aspect}, altogether {grade}",
)
TEMPLATES = (
    "{opening} {who} {got} {the} {item} {detail} in {place}: {verdict}",
    "{opening} {who} {got} {the} {item} {detail} in {place}; {verdict}",
    "{opening} in {place}, {who} {got} {the} {item}: {verdict}",
    "{verdict} when {who} {got} {the} {item} {detail} in {place}",
    "{verdict}, {who} {said} about {the} {item} from {place}",
    "{opening} {who} {said} of {the} {item} from {place}: {verdict}",
    "{the} {item} {who} {got} {detail} in {place}: {verdict}",
    "at a {shop} in {place}, {who} {got} {the} {item}: {verdict}",
    "{opening} {who} {got} {the} {item} from {place} ({verdict})",
    "regarding {the} {item} from {place}, {who} {said}: {verdict}",
    "{item} {shop} in {place}, where {who} went: {verdict}",
    "{verdict} at the {item} {shop} {who} visited in {place}",
    "{opening} {who} rated {the} {item} from {place}: {verdict}",
    "{the} {item} arrived from {place}, and {who} {said}: {verdict}",
    "{verdict} - so {who} {said} in {place}, describing {the} {item}",
    "{opening} {the} {item} left {place}; {verdict}, {who} {said}",
    "back from {place} with {the} {item}, {who} {said}: {verdict}",
    "{who} {got} {the} {item} {detail} while in {place}: {verdict}",
    "{opening} {who} compared every {item} in {place}: {verdict}",
    "{verdict}, after {who} {got} {the} {item} somewhere in {place}",
)
