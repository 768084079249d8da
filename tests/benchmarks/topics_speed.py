"""Time `earmark detect` and `earmark track` at TDT-2's size, and measure how time per story scales.

python -m tests.benchmarks.topics_speed CORPUS [--times 10]

CORPUS is a directory with stories.jsonl.gz, of full articles. The stream is generated from their sentences.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from datetime import date, timedelta
from io import BytesIO
from itertools import count, islice
from pathlib import Path
from string import ascii_lowercase

from archive.offline.command_io import write_report
from tdt.detection import Detector
from tdt.stories import Story, group_indexes_by_topic, source_files
from tdt.tracking import Tracker
from tests.model_fitting.fit_topics import read_split

STORY_COUNT, WORDS_PER_STORY, TOPIC_COUNT, EXAMPLE_COUNT, STORIES_PER_DAY = 40_000, 400, 100, 4, 220


def generate_stories(corpus):
    """Yield stories indefinitely. Each event has four new names, so the vocabulary keeps growing."""
    articles = [
        re.split(r"(?<=\.)\s", story.text)
        for split in ("train", "test")
        for story in read_split(corpus, split)
    ]
    articles = [[sentence.split() for sentence in article] for article in articles]
    generator, events = random.Random(0), {}
    for number in count():
        event = number // 8 - int(generator.expovariate(1 / 40))
        if event not in events:
            names = ["".join(generator.choices(ascii_lowercase, k=7)).title() for _ in range(4)]
            events[event] = generator.choice(articles), names
        (article, names), words = events[event], []
        while len(words) < WORDS_PER_STORY:
            words += [
                generator.choice(names),
                *generator.choice(article if generator.random() < 0.7 else generator.choice(articles)),
            ]
        day = date(1998, 1, 1) + timedelta(number // STORIES_PER_DAY)
        yield Story(str(number), " ".join(words[:WORDS_PER_STORY]), date=day, topics=(str(event),))


def select_topics(stories):
    """Return the examples of topics that start in the first 5% of the stream."""
    topics = {
        topic: rows
        for topic, rows in group_indexes_by_topic(stories[: STORY_COUNT // 20]).items()
        if len(rows) > EXAMPLE_COUNT
    }
    return {
        topic: [stories[row] for row in rows[:EXAMPLE_COUNT]]
        for topic, rows in islice(topics.items(), TOPIC_COUNT)
    }


def time_command(*arguments):
    start_time = time.perf_counter()
    command = [Path(sys.executable).with_name("earmark"), *arguments]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed")
    seconds, cpu_seconds = time.perf_counter() - start_time, usage.ru_utime + usage.ru_stime
    return {
        "seconds": f"{seconds:.1f}",
        "CPU seconds": f"{cpu_seconds:.1f}",
        "peak MB": usage.ru_maxrss // 1024,
    }


def time_commands(corpus):
    with tempfile.TemporaryDirectory() as directory:
        news, topics = Path(directory, "news.jsonl"), Path(directory, "topics.jsonl")
        stories = list(islice(generate_stories(corpus), STORY_COUNT))
        with news.open("w") as file:
            file.writelines(json.dumps(asdict(story), default=str) + "\n" for story in stories)
        lines = (
            {"id": topic, "examples": [story.id for story in examples]}
            for topic, examples in select_topics(stories).items()
        )
        topics.write_text("\n".join(map(json.dumps, lines)))
        return [
            {"command": "detect", **time_command("detect", news)},
            {"command": f"track, {TOPIC_COUNT} topics", **time_command("track", "--topics", topics, news)},
        ]


def measure_scaling(corpus, block_count):
    stories, methods = generate_stories(corpus), {"detect": Detector(), "track": Tracker()}
    for block_number in range(1, block_count + 1):
        block, row = list(islice(stories, STORY_COUNT)), {"stories so far": f"{block_number * STORY_COUNT:,}"}
        for topic, examples in select_topics(block).items() if block_number == 1 else ():
            methods["track"].follow(topic, examples)
        for name, method in methods.items():
            start_time = time.process_time()
            for file in source_files(block):
                method.add_file(file)
            row[f"{name} CPU ms per story"] = f"{(time.process_time() - start_time) / STORY_COUNT * 1000:.2f}"
            method.save(state := BytesIO())
            row[f"{name} state MB"] = f"{state.tell() / 1e6:.0f}"
        yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--times", type=int, default=0, help="also feed this many times TDT-2's size")
    options = parser.parse_args()
    write_report(time_commands(options.corpus), as_json=False)
    if options.times:
        print()
        write_report(list(measure_scaling(options.corpus, options.times)), as_json=False)


if __name__ == "__main__":
    main()
