"""English stop words and generic words, which are poor names for a topic."""

# Never part of a topic name: function words, dates, reporting verbs and broadcast formulas.
_STOP_WORDS = """
    a an the this that these those some any all both each every either neither no not none other others
    another such same own more most less least many much few several lot lots enough only just also too very
    so than i me my we us our you your he him his she her it its they them their who whom whose which what
    when where why how there here itself himself herself themselves everyone everybody anyone someone
    something anything nothing everything and or but nor if because as while although though whether however
    since until unless about above across after against ahead along amid among around at before behind below
    between beyond by despite down due during for from in inside into like near of off on onto out outside
    over per through throughout to toward towards under up upon via with within without following including
    according am is are was were be been being has have had having do does did done doing will would shall
    should can cannot could may might must get gets got getting go goes going gone went come comes coming
    came make makes made making take takes took taken taking give gives gave given put puts let keep keeps
    see sees seen saw look looks looking know knows knew think thinks thought want wants need needs mean
    means use used using become becomes became begin begins began begun continue continues continued
    continuing remain remains say says said saying tell tells told telling ask asks asked talk talking call
    calls called calling announce announces announced announcing report reports reported reporting
    reportedly allegedly confirm confirms confirmed expected seems try trying happen happens happened
    happening bring brings brought one two three four five six seven eight nine ten dozen dozens hundreds
    thousands monday tuesday wednesday thursday friday saturday sunday today tonight tomorrow yesterday
    overnight morning afternoon evening now then again already still yet ever never always soon later
    earlier ago last next latest recent recently really actually certainly even almost nearly well back away
    right good great welcome hello hi thank thanks please yes yeah okay ok oh join joins joining breaking
    watch check remember believe quote reveals successfully elsewhere thing things way kind sort bit mr mrs
    ms dr
"""
# Allowed inside a phrase ("Prime Minister Abe"), but never the seed of one.
_GENERIC_WORDS = """
    new old big first second third former top high major little long time times day days night week weeks
    month months year years hour hours minutes people person man men woman women number total million
    billion part news story stories live show official officials government president prime minister
    ministry secretary leader leaders country countries nation national state states united u.s. us american
    world international city group members case cases move moves plan plans set start end leave leaves
    leaving left found find january february march april june july august september october november
    december north south east west midnight happy special edition department head heads province region
    district
"""

STOP_WORDS, GENERIC_WORDS = frozenset(_STOP_WORDS.split()), frozenset(_GENERIC_WORDS.split())
