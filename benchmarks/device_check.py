"""Checks parity and resume, and times everything, on the GPU if there is one. Needs no Ray, network or install.

PYTHONPATH=.typeroot python benchmarks/device_check.py

It stops timing when its minutes are up, so the cells that matter most come first.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import cells
import torch
import transformers
from cells import Cell
from torch.nn.utils import parameters_to_vector

from sb.search_spaces.presets import PRESETS
from sb.search_spaces.recipes import fast_settings
from sb.search_spaces.settings import Pretraining
from sb.search_spaces.tasks import TASKS
from sb.trainers.device import Hardware
from sb.trainers.kinds import kind_of
from sb.trainers.loop import Loop
from sb.trainers.messages import TRAINING, Interrupted, Notice, Progress, Report, finish
from sb.trainers.models.classifier import StockClassifier
from sb.trainers.models.formats.save import save_classifier
from sb.trainers.models.objectives import build_objective
from sb.trainers.models.parts.regions import compiled
from sb.trainers.models.shape import Shape
from sb.trainers.pretrain import Pretrain
from sb.trainers.selftest import try_steps

# The baseline under CUDA graphs compiles for a minute or two in each shape, so it meets only a few cells.
TIMINGS = (
    ("--only", "pretrain electra_deberta|finetune electra_deberta rte 32", "--tuned", "sdpa"),
    ("--only", "pretrain electra_deberta|finetune electra (cola|rte) 32"),
    ("--only", "pretrain (?!electra_d)|finetune .* (cola|qnli) |evaluate", "--tuned", "sdpa"),
)
SWITCHES = fast_settings("electra", "rtd") | dict.fromkeys(("pre_norm", "gated_ffn", "disentangled_embeddings"), True)


def can_compile() -> bool:
    return not (torch.cuda.is_available() and Hardware.find().compiling_obstacle)


def check_parity(scratch: Path) -> None:
    """The gradient at the embeddings, which has passed through every layer, against transformers' in fp32."""
    workload = Cell("finetune", "electra_deberta", cells.task_data("rte", False, None, scratch), 8).workload()
    ours, (batch,) = workload.model.eval(), workload.micro_batches(0)
    ours.widen_words()
    save_classifier(
        ours,
        kind_of(TASKS["rte"]).label_config(),
        cells.corpus("bert", None, scratch).train.tokenizer.stock,
        scratch / "export",
    )
    model = transformers.AutoModelForSequenceClassification.from_pretrained(scratch / "export")
    StockClassifier(model.to(workload.hardware.device), ours.head, 0, False, True).eval()(batch).backward()
    expected, native = model.get_input_embeddings().weight.grad, workload.hardware.precision
    for precision, fused, limit in (("fp32", False, 1e-3), (native, False, 0.1), (native, can_compile(), 0.1)):
        ours.zero_grad()
        with Hardware.find(precision).autocast(), compiled(fused):
            loss = ours(ours.pack(batch, static=True).to(workload.hardware.device))
        (1024 * loss).backward()  # as fp16's loss scale would
        error = float((ours.encoder.embeddings.words.weight.grad / 1024 - expected).norm() / expected.norm())
        print(f"{precision}, {'compiled' if fused else 'plain'}: within {error:.1e} of transformers' gradient")
        assert error < limit


def attempt(preset: str, execution: str, path: Path, reported: int = 0, stop_at: int | None = None) -> torch.Tensor:
    """What a short pretraining adds to the weights. In an RTD one, a finetuning comes and goes as a probe does."""
    base = "electra" if preset == "switches" else preset
    corpus = cells.corpus(base, None, path.parent)
    small = {"steps": 16, "layers": 2, "batch_size": 8, "execution": execution}
    settings = Pretraining.of(PRESETS[base].settings, small, SWITCHES if preset == "switches" else {})
    torch.manual_seed(0)
    usual = cells.shape_of(base)
    model = build_objective(Shape.of(settings, usual.vocab, usual.pad_id, base != "roberta"), settings)
    start = parameters_to_vector(model.parameters()).detach()
    workload = Pretrain(model, corpus, settings, seed=0)
    messages = Loop(workload).run(path, 1e9, reported)
    with suppress(Interrupted):
        for message in messages:
            assert not isinstance(message, Notice), message
            if isinstance(message, Report) and message.tick == 1 and settings.objective == "rtd":
                finetune(execution, path.parent)
                torch.cuda.empty_cache()
            if isinstance(message, Progress) and (message.phase, message.done) == (TRAINING, stop_at):
                messages.throw(Interrupted())
    return parameters_to_vector(model.parameters()).detach().cpu() - start


def finetune(execution: str, scratch: Path) -> None:
    workload = Cell("finetune", "bert-tiny", cells.task_data("cola", False, None, scratch), 16).workload(execution)
    finish(Loop(workload).train_to(6))
    assert not workload.notices, workload.notices


def check_training(preset: str, execution: str, scratch: Path) -> None:
    """The check that a workspace makes before it trusts this execution, and then a resume."""
    if preset in PRESETS:
        print(f"{preset}, {execution}: {try_steps(preset, execution)}", flush=True)
    whole, broken = attempt(preset, execution, scratch / "none"), scratch / f"{preset}-{execution}"
    attempt(preset, execution, broken, stop_at=7)
    error = float((attempt(preset, execution, broken, reported=3) - whole).norm() / whole.norm())
    print(f"{preset}, {execution}: a resumed run's update differs by {error:.1e} of its size", flush=True)
    assert error < 0.01


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=7.5)
    deadline = time.monotonic() + 60 * parser.parse_args().minutes
    with tempfile.TemporaryDirectory() as name:
        for preset in (*PRESETS, "switches"):
            check_training(preset, "static", Path(name))
        if can_compile():
            check_training("electra_deberta", "compiled", Path(name))
        check_parity(Path(name))
    for options in TIMINGS:
        command = [sys.executable, Path(__file__).with_name("speed.py"), *options]
        with subprocess.Popen(command, start_new_session=True) as timing:
            try:
                assert timing.wait(max(0, deadline - time.monotonic())) == 0
            except subprocess.TimeoutExpired:
                print("Out of time. speed.py times the rest.")
                return
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(timing.pid, signal.SIGKILL)


if __name__ == "__main__":
    main()
