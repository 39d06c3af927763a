"""Where a run's network is trained."""

import torch


def chosen_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "auto":
        return torch.device("cpu")
    cause = (
        "torch finds no GPU"
        if torch.backends.cuda.is_built()
        else f"there is no GPU to use, since torch {torch.__version__} was built without CUDA"
    )
    raise ValueError(
        f"device is 'cuda', but {cause}: set device to 'cpu' or 'auto', as with --set device=cpu"
    )
