"""A second device for machines that have none.

Its tensors compute on the CPU, so results are real, but they obey an accelerator's rules: they do not mix with the
CPU's, and have no NumPy view. As ``mps`` it also lacks float64, and the operators for which PyTorch lists no kernel.
A device cannot be unregistered, so these tests run by themselves: ``pytest tests/second_device``.
"""

import re
import sys
from functools import cache
from pathlib import Path

import pytest
import torch
import torchgen
import yaml
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from nmt_curriculum.hardware.device import pick_device

aten = torch.ops.aten
WAITING = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal}
COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


@cache
def emulated_device():
    registration = pytest.importorskip("torch.utils.backend_registration")
    if not hasattr(registration, "_setup_privateuseone_for_python_backend"):
        pytest.skip("this PyTorch cannot register a device from Python")
    registration._setup_privateuseone_for_python_backend("emulated")
    torch.emulated.get_amp_supported_dtype = lambda: [torch.float16, torch.bfloat16]
    torch.emulated.get_rng_state = lambda *_: torch.get_rng_state()
    torch.emulated.set_rng_state = lambda state, *_: torch.set_rng_state(state)
    torch.emulated.manual_seed = torch.default_generator.manual_seed
    return torch.device("emulated:0")


@cache
def missing_on_mps():
    table = Path(torchgen.__file__).with_name("packaged") / "ATen/native/native_functions.yaml"
    entries = {entry["func"].split("(")[0]: entry for entry in yaml.load(table.read_text(), yaml.CSafeLoader)}

    def kernels(entry):
        delegated = kernels(entries[entry["structured_delegate"]]) if "structured_delegate" in entry else ""
        return " ".join([*entry.get("dispatch", ()), delegated])

    listed = {name: kernels(entry) for name, entry in entries.items()}
    return {name for name, own in listed.items() if "CPU" in own and not re.search(r"\bMPS\b|Composite", own)}


class Remote(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl
    device_mode = None

    def __new__(cls, values):
        layout = values.shape, values.stride(), values.storage_offset()
        with torch.inference_mode(values.is_inference()):
            remote = cls._make_wrapper_subclass(cls, *layout, dtype=values.dtype, device=emulated_device())
        remote.local = values
        return remote

    @property
    def is_cuda(self):
        return self.device_mode.kind == "cuda"

    def __reduce_ex__(self, protocol):
        return self.local.__reduce_ex__(protocol)

    def tolist(self):
        return self.cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, operator, types, args=(), kwargs=None):
        return cls.device_mode.__torch_dispatch__(operator, types, args, kwargs)


class Device(TorchDispatchMode):
    """Counts the ``operators`` that it runs, and the ``waits`` in which the host reads a result."""

    def __init__(self, kind):
        super().__init__()
        self.kind, self.operators, self.waits = kind, 0, 0

    def launch(self, operator, args, kwargs):
        return operator(*args, **kwargs)

    def _check(self, operator, args, kwargs, tensors):
        family, remote = operator.overloadpacket, [isinstance(one, Remote) for one in tensors if one.dim()]
        crosses = family is aten.copy_ or (family in (aten.index, aten.index_put_) and isinstance(args[0], Remote))
        assert crosses or all(remote) or not any(isinstance(one, Remote) for one in tensors), f"{operator}: 2 devices"
        assert not kwargs.get("generator"), f"{operator}: the CPU's generator"
        assert self.kind != "mps" or operator.name().split("::")[1] not in missing_on_mps(), f"{operator}: not on MPS"

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        if torch.is_inference_mode_enabled() and operator.has_kernel_for_dispatch_key(COMPOSITE):
            with self:
                return operator._op_dk(COMPOSITE, *args, **kwargs)
        tensors = [leaf for leaf in tree_leaves([args, kwargs]) if isinstance(leaf, torch.Tensor)]
        reads = any(isinstance(one, Remote) for one in tensors)
        stays = kwargs["device"].type == "emulated" if kwargs.get("device") else reads
        if not (reads or stays):
            return operator(*args, **kwargs)
        self._check(operator, args, kwargs, tensors)
        into_host = operator.overloadpacket is aten.copy_ and not isinstance(args[0], Remote)
        self.operators += 1
        self.waits += not stays or into_host or operator.overloadpacket in WAITING
        if kwargs.get("device"):
            kwargs["device"] = torch.device("cpu")
        args, kwargs = tree_map_only(Remote, lambda one: one.local, (args, kwargs))
        result = self.launch(operator, args, kwargs)
        changed = {id(getattr(one, "local", one)): one for one in tensors if operator._schema.is_mutable}

        def returned(values):
            assert self.kind != "mps" or values.dtype != torch.float64, f"{operator}: MPS has no float64"
            return changed[id(values)] if id(values) in changed else Remote(values)

        return tree_map_only(torch.Tensor, returned, result) if stays else result


@pytest.fixture(params=["cuda", "mps"])
def device(request, monkeypatch):
    """While it lasts, the toolkit picks this device unless it is given --cpu."""
    emulated, mode = emulated_device(), Device(request.param)
    for name in ("training", "learners.native.learner", "images.classifier", "scorers.sharing", "cli.launch"):
        __import__(f"nmt_curriculum.{name}")
    for module in [module for name, module in sys.modules.items() if name.startswith("nmt_curriculum")]:
        if vars(module).get("pick_device") is pick_device:
            monkeypatch.setattr(module, "pick_device", lambda cpu=False: torch.device("cpu") if cpu else emulated)
    monkeypatch.setattr(Remote, "device_mode", mode)
    with torch.autograd.set_multithreading_enabled(False), mode:
        yield mode
