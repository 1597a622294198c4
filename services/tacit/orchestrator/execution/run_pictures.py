"""Reads a run's pictures, and waits for those that are still being uploaded."""

from tacit.core.errors import DataError, PlacedError
from tacit.core.items import Item
from tacit.orchestrator.execution.steps import Step
from tacit.orchestrator.store.datasets import DatasetStore, StoredDataset
from tacit.orchestrator.store.pictures import MissingPictureError
from tacit.runtime.errors import UnavailableError

_NOT_YET = "a picture has not been uploaded; the same command uploads the rest and resumes the run"


class RunPictures:
    def __init__(self, datasets: DatasetStore, step: Step) -> None:
        self._datasets, self._step = datasets, step
        self.is_waiting = False

    def read(self, dataset: StoredDataset, item: Item) -> bytes:
        try:
            return self._datasets.picture(dataset, item)
        except PlacedError as error:
            # Recording adds the picture's name.
            raise DataError(error.problem.message) from None
        except MissingPictureError:
            if not dataset.message.pictures_follow:
                raise
        self.is_waiting = True
        try:
            return self._awaited(dataset, item)
        finally:
            self.is_waiting = False

    def _awaited(self, dataset: StoredDataset, item: Item) -> bytes:
        retry, seen = self._step.new_retry(), None

        def read() -> bytes:
            nonlocal seen
            # The upload keeps changing it. Only the change counts, so clocks need not agree.
            if seen != (seen := self._datasets.use_time(dataset.id)):
                retry.progress_was_made()
            try:
                return self._datasets.picture(dataset, item)
            except MissingPictureError:
                raise UnavailableError(_NOT_YET) from None

        return retry.call(read)
