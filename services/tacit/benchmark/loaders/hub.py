"""MDIT-Bench from the Hugging Face hub."""

from pathlib import Path

from tacit.benchmark.errors import DataError

MDIT_REPOSITORY = "nuo1nuo/MDIT-Bench"


def download_mdit() -> Path:
    """The snapshot's folder in the hub's cache. Without a network, an earlier download serves."""
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(MDIT_REPOSITORY, repo_type="dataset"))
    except Exception as error:  # The hub's client raises its own, its HTTP library's and the disk's errors.
        cause = str(error).strip().partition("\n")[0]
        raise DataError(
            f"mdit: cannot get {MDIT_REPOSITORY} from the Hugging Face hub. Check the network and HF_TOKEN, "
            f"or download it elsewhere and name its folder. The cause: {cause}"
        ) from None
