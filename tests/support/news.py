"""Generates a seeded stream of synthetic news with reference topics."""

import random
from datetime import date, timedelta

from tdt.stories import Story

SUBJECTS = [
    "flood river rain sandbags water banks evacuated boats",
    "strike union wages workers picket factory talks overtime",
    "election ballot candidate votes campaign polling mayor recount",
    "fire blaze warehouse smoke engines flames arson hoses",
    "trial jury verdict judge fraud witness sentence lawyer",
    "football goal striker cup stadium referee coach penalty",
    "outbreak virus hospital patients vaccine doctors fever quarantine",
    "train derailment railway carriage signal passengers track station",
    "museum painting theft gallery canvas curator auction forgery",
    "harvest wheat drought farmers prices grain barley tractors",
    "satellite rocket launch orbit engineers payload countdown booster",
    "school teachers pupils exams closure parents classroom governors",
]
STOP_WORDS = (
    "the a of and in on said that was were to by with for after officials people yesterday report more"
)


def generate_stories(
    event_count=12, stories_per_event=5, *, seed=0, start=date(1998, 3, 2), stories_per_file=4
):
    """Return stories about `event_count` events that overlap in time, with one file per day."""
    generator, timed_stories = random.Random(seed), []
    for event in range(event_count):
        names = ["".join(generator.choices("bdfgklmnprstvz", k=3)) for _ in range(4)]
        names = [f"{a.upper()}a{b}o{c}en" for a, b, c in names]
        subject = SUBJECTS[event % len(SUBJECTS)].split()
        for _ in range(stories_per_event):
            words = (
                generator.choices(names, k=10)
                + generator.choices(subject, k=20)
                + generator.choices(STOP_WORDS.split(), k=30)
            )
            generator.shuffle(words)
            timed_stories.append(
                (event + generator.random() * 3, f"event{seed}-{event}", " ".join(words) + ".")
            )
    return [
        Story(
            f"story{seed}-{index}",
            text,
            date=start + timedelta(index // stories_per_file),
            source=("Wire", "Radio")[index % 2],
            file=f"file{seed}-{index // stories_per_file}",
            topics=(topic,),
        )
        for index, (_, topic, text) in enumerate(sorted(timed_stories))
    ]


def group_by_label(labels):
    """Return the sets of stories that share a label, given (story, label) pairs."""
    stories_by_label = {}
    for story, label in labels:
        stories_by_label.setdefault(label, set()).add(story)
    return {frozenset(group) for group in stories_by_label.values()}


def get_reference_groups(stories):
    return group_by_label((story.id, story.topics) for story in stories)
