"""A second device for a machine that has none. Its tensors say `meta`, but hold their values.

As on a GPU, they cannot be mixed with CPU tensors or turned into arrays.
"""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE = torch.device("meta")


class Elsewhere(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, held):
        tensor = torch.Tensor._make_wrapper_subclass(
            cls, held.shape, strides=held.stride(), dtype=held.dtype, device=DEVICE
        )
        tensor.held = held
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return PretendGpu().__torch_dispatch__(operation, types, args, kwargs)


class PretendGpu(TorchDispatchMode):
    operations = 0

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        there = any(isinstance(each, Elsewhere) for each in tensors)
        here = any(each.dim() and not isinstance(each, Elsewhere) for each in tensors)
        if there and here and operation is not torch.ops.aten.copy_.default:
            raise RuntimeError(f"{operation} got tensors on two devices")
        if kwargs.get("device") is not None:
            there, kwargs["device"] = kwargs["device"] == DEVICE, torch.device("cpu")
        self.operations += there
        held_args, held_kwargs = tree_map_only(Elsewhere, lambda each: each.held, (args, kwargs))
        result = operation(*held_args, **held_kwargs)
        if operation._schema.is_mutable and result is not None:
            return args[0]
        return tree_map_only(torch.Tensor, Elsewhere, result) if there else result
