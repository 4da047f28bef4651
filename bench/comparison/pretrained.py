"""The peers' side of the pretrained models. Weights come from huggingface.co, or from $HF_HOME."""

import functools
import importlib
import os
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import Arrays
from .catalogue import Workload
from .memory import in_fresh_process, peak_bytes
from .products import load_peer as load_pytorch

RESNET = "resnet18.a1_in1k"
MINILM, MINILM_AS_ONNX = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOKENS, WIDTH, PROMPT, SAVED_TOKENS, GROUP = 128, 384, 64, 32, 64
STEPS_FOR_PEAK = 5

# A call to time, and a function that gives the results to compare.
Work = tuple[Callable[[], object], Callable[[], Arrays]]


class Weights:
    are_random = False  # for a machine with no network; they are the same at each loading


def load_peer(workload: Workload, name: str) -> Any:
    """PyTorch, after everything else that the workload needs has been imported."""
    importlib.import_module("timm" if workload.name == "resnet" else "transformers")
    if name == "onnxruntime":
        importlib.import_module(name)
    return load_pytorch(workload, name)


def make_inputs(workload: Workload, size: int) -> Arrays:
    random = np.random.default_rng(17)
    if workload.name == "resnet":
        return {"x": random.standard_normal((size, 3, 224, 224), np.float32)}
    if workload.name == "decode":
        return {"prompt": random.integers(1000, 10000, PROMPT), "bits": np.array(size)}
    tokens = random.integers(1000, 30000, (size, TOKENS))
    inputs = {
        "input_ids": tokens,
        "attention_mask": np.ones_like(tokens),
        "token_type_ids": np.zeros_like(tokens),
    }
    if workload.name == "fine-tune":
        return {**inputs, "target": random.standard_normal((size, WIDTH), np.float32) / 10}
    return inputs


def resnet() -> Any:
    importlib.import_module("torch").manual_seed(17)
    timm = importlib.import_module("timm")
    if Weights.are_random:  # its residual branches would otherwise start as zero
        return timm.create_model(RESNET, zero_init_last=False).eval()
    return timm.create_model(RESNET, pretrained=True).eval()


def from_transformers(kind: str, name: str, **options: Any) -> Any:
    transformers = importlib.import_module("transformers")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return getattr(transformers, kind).from_pretrained(name, **options).eval()


def minilm() -> Any:
    if not Weights.are_random:
        return from_transformers("AutoModel", MINILM)
    importlib.import_module("torch").manual_seed(17)
    transformers = importlib.import_module("transformers")
    sizes = transformers.BertConfig(
        hidden_size=WIDTH, num_hidden_layers=6, num_attention_heads=12, intermediate_size=4 * WIDTH
    )
    return transformers.BertModel(sizes).eval()


def first_output(model: Any, names: list[str]) -> Any:
    """The model as a module that takes these inputs in order, and gives one tensor."""

    class Wrapper(importlib.import_module("torch").nn.Module):  # type: ignore[misc]
        def forward(self, *inputs: Any) -> Any:
            result = self.model(**dict(zip(names, inputs)))
            return result if names == ["x"] else result[0]

    wrapper = Wrapper()
    wrapper.model = model
    return wrapper.eval()


def network(workload: Workload) -> Any:
    model = resnet() if workload.name == "resnet" else minilm()
    return first_output(model, workload.inputs.split())


@functools.cache
def exported(workload: Workload) -> "tempfile.TemporaryDirectory[str]":
    torch, folder = importlib.import_module("torch"), tempfile.TemporaryDirectory()
    examples = make_inputs(workload, 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network(workload),
            tuple(map(torch.tensor, examples.values())),
            Path(folder.name, "model.onnx"),
            input_names=list(examples),
            dynamic_axes={name: {0: "batch"} for name in examples},
            dynamo=False,
        )
    return folder


def model_file(workload: Workload) -> Path:
    """It has the name that ivyc-bench looks for."""
    if workload.name == "resnet" or Weights.are_random:
        return Path(exported(workload).name, "model.onnx")
    download = importlib.import_module("huggingface_hub").hf_hub_download
    if workload.name == "decode":
        return Path(download(SMOLLM, "model.safetensors"))
    return Path(download(MINILM_AS_ONNX, "onnx/model.onnx"))


def in_onnx_runtime(workload: Workload, inputs: Arrays) -> Work:
    runtime = importlib.import_module("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = len(os.sched_getaffinity(0))
    session = runtime.InferenceSession(model_file(workload), options)
    call = functools.partial(session.run, None, inputs)
    return call, lambda: {"y": call()[0]}


def infer(torch: Any, workload: Workload, given: dict[str, Any], on_gpu: bool) -> Work:
    device = "cuda" if on_gpu else "cpu"
    model, inputs = network(workload).to(device), [each.to(device) for each in given.values()]

    def call() -> Any:
        with torch.inference_mode():
            result = model(*inputs)
        if on_gpu:
            torch.cuda.synchronize()
        return result

    return call, lambda: {"y": call().cpu().numpy()}


def fine_tune(torch: Any, given: dict[str, Any]) -> Work:
    """Without dropout, as the ONNX file has none."""
    model, target = (
        from_transformers("AutoModel", MINILM, add_pooling_layer=False),
        given.pop("target"),
    )
    optimiser = torch.optim.AdamW(model.parameters(), lr=2e-5, weight_decay=0.01, fused=True)

    def step() -> Any:
        optimiser.zero_grad()
        loss = (model(**given)[0].mean(1) - target).square().mean()
        loss.backward()
        optimiser.step()
        return loss.detach().numpy()

    return step, lambda: {"y": step(), "next": step()}


class Generator:
    def __init__(self, torch: Any, model: Any, prompt: Any) -> None:
        self._torch, self._model, self._cache, self.tokens = torch, model, None, prompt[None]
        self.step()

    def step(self) -> Any:
        with self._torch.inference_mode():
            result = self._model(self.tokens, past_key_values=self._cache, logits_to_keep=1)
        self._cache, self.tokens = result.past_key_values, result.logits.argmax(-1)
        return result.logits[0, 0]


def decode(torch: Any, given: dict[str, Any]) -> Work:
    """The results come from float32, with the weights rounded as libivyc's are. The timing is in
    bfloat16 for 16 bits and for 8, which PyTorch lacks."""
    model = from_transformers("AutoModelForCausalLM", SMOLLM, dtype=torch.float32)
    for weight in model.parameters():
        if given["bits"] == 8 and weight.ndim == 2:
            groups = weight.data.view(-1, GROUP)
            scales = groups.abs().amax(1, keepdim=True) / 127
            groups.copy_((groups / scales).round() * scales)
    exact = Generator(torch, model, given["prompt"])
    logits, tokens = exact.step(), [int(exact.tokens)]
    while len(tokens) < SAVED_TOKENS:
        tokens.append(int(exact.step().argmax()))
    timed = exact if given["bits"] == 32 else Generator(torch, model.bfloat16(), given["prompt"])
    return timed.step, lambda: {"logits": logits.numpy(), "tokens": np.array(tokens)}


def read_weights(torch: Any, workload: Workload, bits: int) -> Work:
    """Sums as many bytes as the weights and their scales take. The file has two for each weight."""
    weights = model_file(workload).stat().st_size // 2
    return torch.ones(weights * bits // 32 + (weights // GROUP if bits == 8 else 0)).sum, dict


def work_of(workload: Workload, name: str, inputs: Arrays, on_gpu: bool) -> Work:
    torch = load_peer(workload, name)
    if name == "onnxruntime":
        return in_onnx_runtime(workload, inputs)
    if name == "reading":
        return read_weights(torch, workload, int(inputs["bits"]))
    given = {key: torch.tensor(array) for key, array in inputs.items()}
    if workload.name == "decode":
        return decode(torch, given)
    return fine_tune(torch, given) if workload.weighed else infer(torch, workload, given, on_gpu)


class Peer:
    def __init__(self, workload: Workload, name: str, inputs: Arrays, on_gpu: bool) -> None:
        if on_gpu and workload.name in ("decode", "fine-tune"):
            raise RuntimeError(f"{workload.name} is compared on the CPU only")
        self._call, self.warm_up = work_of(workload, name, inputs, on_gpu)

    def time_call(self) -> float:
        start = time.perf_counter()
        self._call()
        return time.perf_counter() - start


def train_for_peak(workload: Workload, inputs: Arrays) -> tuple[int, int]:
    torch = load_peer(workload, "pytorch")
    torch.optim.AdamW([torch.zeros(1)])  # the first optimiser imports much more of PyTorch
    importlib.import_module("transformers.models.bert.modeling_bert")
    imports = peak_bytes(os.getpid())
    step, _ = work_of(workload, "pytorch", inputs, on_gpu=False)
    for _ in range(STEPS_FOR_PEAK):
        step()
    return peak_bytes(os.getpid()), imports


def peer_peaks(workload: Workload, name: str, inputs: Arrays) -> tuple[int, int]:
    """A fresh process's peak after some steps, and after its imports alone."""
    return in_fresh_process(train_for_peak, workload, inputs)
