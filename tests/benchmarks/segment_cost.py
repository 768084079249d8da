"""Score both segmenters on each corpus's test split, trained on its training split and untrained.

python -m tests.benchmarks.segment_cost CORPORA
"""

import sys
from pathlib import Path

from archive.offline.command_io import write_report
from tdt.segmentation import METHODS, Deferral, Segmenter
from tests.model_fitting.fit_segmenters import WINDOWS, compute_metrics, load_examples


def main(corpora):
    rows = []
    for name, window in WINDOWS.items():
        train, test = (
            load_examples(corpora / name, split, include_sources=True) for split in ("train", "test")
        )
        row = {"corpus": name}
        for method in METHODS:
            for label, examples in ((method, train), (f"{method}, as shipped", [])):
                segmenter = Segmenter.train(examples, method=method, deferral=Deferral(1000), window=window)
                row[label] = compute_metrics(
                    test, [segmenter.cut(example.transcript) for example in test], window
                )["cost"]
        rows.append(row)
    write_report(rows, as_json=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
