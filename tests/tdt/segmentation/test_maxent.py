from dataclasses import replace

from tdt.segmentation import Segmenter


def test_induction_selects_cue_first_and_stops_early(build_program):
    examples = [build_program(seed, cue="zebra", changes_subject=False) for seed in range(8)]
    features = Segmenter.train(examples, method="maxent").model.general.features
    assert next(iter(features)).startswith("zebra in next")
    assert len(features) < 100


def test_source_models_fall_back_to_general_model(build_program):
    def build_broadcast(seed, source):
        cue, decoy = ("zebra", "yak") if source == "ABC" else ("yak", "zebra")
        return build_program(seed, stories=16, cue=cue, decoy=decoy, source=source, changes_subject=False)

    segmenter = Segmenter.train(
        [build_broadcast(n, s) for s in ("ABC", "CNN") for n in range(8)], method="maxent"
    )
    for source in ("ABC", "CNN"):
        example = build_broadcast(99, source)
        assert segmenter.cut(example.transcript) == example.boundaries
    assert set(segmenter.cut(replace(example.transcript, source="VOA"))) > set(example.boundaries)
