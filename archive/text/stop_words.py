"""English words that say nothing about the subject of a query, as folded tokens."""

_FUNCTION_WORDS = """
a about after again all also am an and another any anybody anyone anything are arent as at be because been
before being between both but by can cant could couldnt d did didnt do does doesnt doing dont during each
else ever for from had has have having he her here hers herself him himself his i if in into is isnt it its
itself just ll m me might more most much must my no nor not of off on once only onto or other others our out
over re s she should so some somebody someone something such t than that the their them themselves then
there these they this those through to too under until up upon ve very was wasnt we were werent while will
with within would you your
"""
_QUESTION_WORDS = "how many what whats when where whether which who whom whose why"
# Words that refer to the conversation instead of its subject, as in "What did she say about the flood?"
_REPORTING_WORDS = """
according describe described describes discuss discussed discusses discussing discussion discussions mention
mentioned mentions regarding said say says summarise summarize talk talked talking talks tell tells think
thinks thought told
"""

QUESTION_WORDS = frozenset(_QUESTION_WORDS.split())
STOP_WORDS = QUESTION_WORDS | frozenset(f"{_FUNCTION_WORDS} {_REPORTING_WORDS}".split())
