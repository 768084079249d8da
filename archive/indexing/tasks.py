"""Job types that train the classifier, predict terms and measure the learning curve."""

from archive.indexing.ml import prediction, training
from archive.jobs.job_types import JobDefinition
from archive.recordings.selectors import plan_recording_tasks

TRAIN = JobDefinition(
    "Train a model on confirmed and rejected terms", training.run_train_task, is_serial=True
)
LABEL = JobDefinition("Suggest terms for each segment", prediction.run_label_task, plan_recording_tasks)
MEASURE = JobDefinition(
    "Measure the learning curve of the active model", training.run_measure_task, is_serial=True
)
