"""The words that switch a feature on. No word is in two features' lists, or anywhere else in the corpus."""


def phrases(text: str) -> tuple[str, ...]:
    """Entries are separated by white space; an underscore joins the words of one entry."""
    return tuple(entry.replace("_", " ") for entry in text.split())


NUMBERS = phrases("""
    two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen twenty thirty forty fifty sixty seventy ninety twenty-five thirty-six forty-two
    3 4 5 6 7 8 9 10 12 14 15 16 20 24 25 30 36 45 48 60 75 two_hundred three_dozen five_hundred
""")
COLORS = phrases("""
    red blue green yellow purple pink brown black white grey crimson turquoise beige maroon magenta teal
    indigo mauve cyan khaki ochre vermilion lilac dark_blue dark_green dark_red pale_yellow pale_pink
""")
FOODS = phrases("""
    apples bananas pears grapes mangoes melons strawberries raspberries pineapples figs carrots potatoes
    onions tomatoes cucumbers mushrooms radishes turnips cabbages peas beans lentils noodles dumplings
    pancakes waffles muffins biscuits cookies cakes pies pastries doughnuts bagels croissants pretzels
    sandwiches burgers pizzas tacos burritos sausages meatballs omelettes eggs prawns sardines kebabs
    samosas peanuts cashews cheeses salads soups curries steaks puddings cupcakes avocados leeks
    rice_cakes cheese_sandwiches fruit_tarts chicken_pies
""")
COUNTRIES = phrases("""
    Argentina Australia Austria Bangladesh Belgium Bolivia Botswana Brazil Bulgaria Cambodia Canada Colombia
    Croatia Cuba Denmark Ecuador Egypt Estonia Ethiopia Fiji Finland France Germany Ghana Greece Hungary
    Iceland Indonesia Ireland Italy Jamaica Japan Latvia Malaysia Mexico Mongolia Morocco Namibia Nepal
    Nigeria Norway Pakistan Panama Peru Poland Portugal Romania Senegal Serbia Spain Sweden Switzerland
    Tanzania Thailand Tunisia Uganda Ukraine Uruguay Vietnam Zambia New_Zealand South_Africa South_Korea
    Costa_Rica Sri_Lanka Saudi_Arabia the_Netherlands the_Philippines El_Salvador Sierra_Leone
""")
FIRST_NAMES = phrases("""
    Aaron Aisha Alice Amir Andrew Anna Barbara Benjamin Bruno Carla Catherine Daniel David Deborah Diego
    Edward Elena Emily Emma Eric Fatima Felix Gabriel George Hannah Hassan Helen Henry Ibrahim Ingrid Isaac
    Ivan Jacob Jessica Joseph Julia Karen Kenji Laura Leila Liam Linda Lucas Margaret Maria Martin Michael
    Nadia Naomi Nicholas Nina Omar Oscar Patrick Paul Peter Priya Rachel Ravi Rebecca Robert Samuel Sarah
    Simon Susan Teresa Thomas Vera William Zoe
""")
SURNAMES = phrases("""
    Adams Ahmed Anderson Bennett Campbell Chen Collins Davies Edwards Evans Fernandez Garcia Gupta Harris
    Hughes Jensen Johnson Khan Kowalski Lopez Mensah Miller Morris Murphy Nguyen Novak Okafor Patel Petrov
    Roberts Rossi Schmidt Silva Singh Stewart Tanaka Thompson Watson Williams Wilson
""")
PEOPLE = FIRST_NAMES + tuple(
    f"{name} {SURNAMES[(index + shift) % len(SURNAMES)]}" for shift in (0, 17) for index, name in enumerate(FIRST_NAMES)
)
OUTER_PARTS = phrases("""
    arm elbow wrist hand thumb finger shoulder neck chin cheek forehead nose ear knee ankle leg foot toe
    shin thigh forearm jaw heel hip knuckle eyebrow
""")
ANY_PARTS = OUTER_PARTS + phrases("eye mouth tooth skull spine lung brain stomach throat lip eyelid pelvis")

# Sentiment has words on both sides: (negative, positive).
QUALITIES = (
    phrases("""
        awful terrible horrible dreadful disgusting lousy nasty appalling atrocious disappointing revolting
        worthless abysmal vile wretched pathetic bad ghastly hideous unpleasant inferior horrid
    """),
    phrases("""
        wonderful excellent superb lovely fantastic marvellous splendid delightful amazing perfect terrific
        outstanding great fabulous brilliant exquisite good magnificent beautiful pleasant superior nice
    """),
)
FEELINGS = (
    phrases("""
        miserable furious unhappy upset annoyed gloomy angry sad disgusted frustrated depressed resentful
        hopeless anxious irritated dismayed ashamed grumpy disappointed distressed
    """),
    phrases("""
        delighted happy cheerful thrilled pleased glad grateful excited joyful proud contented overjoyed
        hopeful elated ecstatic satisfied thankful optimistic jubilant enthusiastic
    """),
)
MANNERS = (
    phrases("""
        angrily miserably sadly gloomily grumpily resentfully furiously unhappily irritably sullenly
        despairingly bitterly
    """),
    phrases("""
        happily cheerfully gladly joyfully proudly gratefully merrily eagerly contentedly lovingly
        delightedly gleefully
    """),
)
OUTCOMES = (
    phrases("disaster failure nightmare disgrace fiasco catastrophe misfortune ordeal letdown nuisance"),
    phrases("success triumph pleasure delight blessing victory privilege achievement marvel thrill"),
)
