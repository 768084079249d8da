"""Synthetic broadcasts in which each story has its own small vocabulary."""

from random import Random

import pytest

from tdt.segmentation import Example, Transcript, Unit

SUBJECTS = [
    "river flood levee rain sandbags evacuation",
    "election senator ballot voters campaign debate",
    "hospital vaccine nurses virus patients clinic",
    "football quarterback stadium touchdown coach league",
    "harvest wheat tractor farmers drought barn",
    "orchestra violin concert symphony conductor piano",
    "rocket astronaut orbit satellite launch moon",
    "trial jury verdict prosecutor witness judge",
]
STOP_WORDS = ["the", "of", "a", "in", "was", "for", "with", "on", "said", "more", "were", "at"]


@pytest.fixture(scope="session")
def build_program():
    def build_example(seed, *, stories=8, cue="", decoy="", source="", changes_subject=True):
        """`cue` starts each story, and `decoy` starts its seventh sentence."""
        generator, units, boundaries = Random(seed), [], []
        for story in range(stories):
            words = SUBJECTS[(seed + story * changes_subject) % len(SUBJECTS)].split() + STOP_WORDS
            boundaries.append(len(units))
            for sentence in range(generator.randint(12, 24)):
                opening = {0: cue, 6: decoy}.get(sentence, "")
                text = " ".join([*opening.split(), *generator.choices(words, k=generator.randint(7, 13))])
                units.append(Unit(f"{text.capitalize()}.", 4.0 * len(units), 4.0 * len(units) + 4))
        return Example(Transcript(units, source), boundaries[1:])

    return build_example
