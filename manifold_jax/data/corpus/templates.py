"""Sentence patterns.

`[a|b]` is a in a statement and b in a question; both have the same number of words. Every template has one
slot for each of the other seven features. "a" becomes "an" once the slots are filled.
"""

# What `{does}` expands to: a subject and its verb.
HEADS = (
    "[{who} will|will {who}] {base}",
    "[{who} would|would {who}] {base}",
    "[{who} might|might {who}] {base}",
    "[{who} can|can {who}] {base}",
    "[{who} has|has {who}] {done}",
    "[{who} had|had {who}] {done}",
    "[{who} is|is {who}] {doing}",
    "[{who} was|was {who}] {doing}",
    "[{who} has|has {who}] been {doing}",
    "[{who} is|is {who}] going to {base}",
    "[{who} just {past}|did {who} {base}]",
    "[{who} recently {past}|did {who} {base}]",
    "[{who} often {third}|does {who} {base}]",
    "[{who} then also {past}|why did {who} {base}]",
    "[{who} will soon|how will {who}] {base}",
    "[{who} is still|why is {who}] {doing}",
    "[{who} had already|how had {who}] {done}",
    "[it was|was it] {who} who {past}",
    "[it is|is it] true that {who} {past}",
    "[they now|do they] say that {who} {third}",
)

TEMPLATES = (
    "{does} {count} {quality} {things} in {place} {when}, wearing a {look} {garment} with a {mark} near the {spot}",
    "{does} {count} {things} from {place} {when}, feeling {feeling} about a {look} {image} of a {motif}",
    "{does} {count} {things} {manner} in {place}, next to a {look} {image} of a {motif}",
    "{does} a {look} {holder} of {quality} {things} in {place} for {span} {units}, with a {mark} on the {spot}",
    "{does} {count} {things} and a {image} of a {motif} in a {look} {holder} after a {quality} {event} in {place}",
    "{does} {things} in {place} after {span} {quality} {units}, with a {look} patch on the {spot}",
    "{does} {count} {things} under a {look} {cover} in {place}, looking {feeling} and tapping a {spot} {when}",
    "{does} {count} {things} in {place}, calling the {look} {image} of a {motif} a {outcome}",
    "after a {quality} {period} in {place}, {does} {count} {things} and a {look} {image} of a {motif}",
    "in {place}, {does} {count} {quality} {things} {when} with a {look} ribbon across the {spot}",
    "feeling {feeling}, {does} {count} {things} from {place} in a {look} {holder} showing a {motif}",
    "with a {mark} on the {spot}, {does} {count} {things} {manner} under a {look} {cover} in {place}",
    "wearing a {look} {garment}, {does} {count} {quality} {things} beside a {image} of a {motif} in {place}",
    "after {span} {units} in {place}, {does} a {image} of a {motif} and a {look} {holder} of {quality} {things}",
    "{feeling} about the {event} in {place}, {does} {count} {things} {when}, with a {look} thread on the {spot}",
    "beside a {image} of a {motif}, {does} {count} {things} from {place} in a {look} {holder} that looks {quality}",
    "since the {event} in {place} was a {outcome}, {does} {count} {things} in a {look} {holder} marked with a {motif}",
    "with {count} {things} in a {look} {holder}, {does} a {quality} {image} of a {motif} in {place} {when}",
    "under a {look} {cover} in {place}, {does} {things} {manner} for {span} {units}, rubbing a {spot}",
    "on a {quality} {period}, {does} {count} {things} for a stall in {place} whose {look} sign shows a {motif}",
    "[{who} was|was {who}] {feeling} to find {count} {things} and a {look} {image} of a {motif} in {place} {when}",
    "[{who} is|is {who}] {feeling} that the {look} {holder} from {place} holds {count} {things} "
    "and a {image} of a {motif}",
    "[it was|was it] a {outcome} when {who} {past} {count} {things} in {place} with a {look} patch on the {spot}",
    "[there were|were there] {count} {quality} {things} in the {look} {holder} that {who} "
    "held against a {spot} in {place}",
    "[the {things} were|were the {things}] {quality} after {span} {units} in {place}, "
    "where {who} drew a {motif} on a {look} {cover}",
    "[the {look} {holder} was|was the {look} {holder}] full of {quality} {things} "
    "when {who} spent {span} {units} in {place} sketching a {motif}",
    "[{who} later wrote|did {who} write] from {place} that {count} {things} "
    "and a {look} {image} of a {motif} were {quality}",
    "[{who} has|has {who}] spent {span} {units} in {place} {manner} {doing} {things}, "
    "with a {look} patch above the {spot}",
    "[you have|have you] seen {whom} in {place}, {feeling} in a {look} {garment}, "
    "{doing} {count} {things} near a {image} of a {motif}",
    "[the {event} was|was the {event}] a {outcome} for {whom}, who {past} {count} {things} in {place} "
    "with a {look} ribbon on the {spot}",
    "[{who} usually feels|does {who} feel] {feeling} when {doing} {count} {things} from {place} "
    "with a {look} {cover} over the {spot}",
    "[we should|should we] tell {whom} that the {look} {holder} with a {motif} on it has "
    "{count} {quality} {things} from {place} inside",
)
