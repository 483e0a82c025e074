"""The ideas beyond the paper, each against its definition or against the transformers class that has it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

from sb.scheduler.adding.requests import PretrainRequest
from sb.scheduler.adding.submit import add_pretrain
from sb.scheduler.search.new_trial import new_trial
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.presets import PRESETS
from sb.search_spaces.protocol import pretraining_departures
from sb.search_spaces.recipes import fast_settings
from sb.search_spaces.settings import Pretraining
from sb.search_spaces.tasks import TASKS
from sb.trainers.data.corpus.masking import Masker
from sb.trainers.data.corpus.new_tokenizer import train_tokenizer
from sb.trainers.data.tokenizer import Tokenizer
from sb.trainers.hub import is_native
from sb.trainers.jobs.trial import TrialRunner
from sb.trainers.models.encoder import Encoder
from sb.trainers.models.formats.convert import convert
from sb.trainers.models.formats.load import continue_from, load_classifier, load_weights
from sb.trainers.models.formats.save import save_classifier, save_pretrained
from sb.trainers.models.objectives import build_objective
from sb.trainers.models.packing import pack
from sb.trainers.models.shape import Shape
from support import TINY, VOCAB, padded, random_inputs
from trial_runs import assignment, broken_run, reports

MODERN = ("rotary=true", "pre_norm=true", "gated_ffn=true")
TEXT = "Unquestionably, the naïve (overconfident) weathermen misjudged Thursday's 1984 thunderstorms."


def settings_of(preset, *assignments):
    return Pretraining.of(PRESETS[preset].settings, Pretraining.parse(TINY), Pretraining.parse(assignments))


def disturbed(model):
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return model.eval()


def objective(preset, *assignments):
    settings = settings_of(preset, *assignments)
    torch.manual_seed(0)
    return disturbed(build_objective(Shape.of(settings, VOCAB, 0, True), settings))


@pytest.mark.parametrize("kind", ["wordpiece", "bpe", "unigram"])
def test_words_are_masked_whole_with_every_kind_of_tokenizer(kind, tmp_path):
    (tmp_path / "text.txt").write_text(" ".join(f"{letter} z{letter}" for letter in TEXT) + " the on er un mis" * 5)
    train_tokenizer(str(tmp_path / "text.txt"), kind, 300, True, 1 << 20, tmp_path / "tokenizer")
    tokenizer = Tokenizer(tmp_path / "tokenizer", 128)
    inputs, settings = tokenizer.encode_examples([(TEXT,)] * 3000), Pretraining(masking="word")
    batch = Masker(tokenizer)(inputs, np.random.default_rng(0), settings, 0)
    chosen = np.isin(np.arange(len(inputs.ids)), batch.rows).reshape(3000, -1)
    assert chosen[:, 1:-1].mean() == pytest.approx(0.15, abs=0.005)
    spans, together = tokenizer.backend.encode(TEXT).offsets, (chosen[:, 1:] == chosen[:, :-1]).all(0)
    pieces = [""]
    for index, (start, end) in enumerate(spans[1:-1]):
        pieces += [""] * (not together[index])
        pieces[-1] += TEXT[start:end] * ((start, end) != spans[index])
    words = "Unquestionably , the naïve ( overconfident ) weathermen misjudged Thursday ' s 1984 thunderstorms ."
    assert " ".join(pieces).split() == words.split()
    assert len(spans) > 2 * len(words.split())


def test_spans_have_their_length_and_the_rate_follows_its_schedule(language, tokenizer):
    long = Tokenizer(language / "tokenizer", 512)
    inputs, masker = long.encode_examples([("." * 500,)] * 400), Masker(tokenizer)
    settings = Pretraining(masking="span", span_words=4, mask_rate=0.06, final_mask_rate=0.02, steps=100)
    for step, rate in ((0, 0.06), (50, 0.04), (100, 0.02)):
        batch = masker(inputs, np.random.default_rng(step), settings, step)
        assert len(batch.rows) / (len(inputs.ids) - 800) == pytest.approx(rate, rel=0.05)
        assert len(batch.rows) / (np.diff(batch.rows) > 1).sum() == pytest.approx(4, rel=0.15)
        assert not np.isin(batch.targets, tokenizer.special).any()


@given(st.integers(1, 60), st.integers(1, 40), st.floats(0, 1))
def test_a_batch_ramp_only_grows_and_skips_no_input(steps, size, ramp):
    settings = Pretraining(steps=steps, batch_size=size, batch_ramp=ramp)
    sizes = np.diff([settings.inputs_before(step) for step in range(steps + 1)]).tolist()
    assert settings.inputs_before(0) == 0
    assert sizes == sorted(sizes) == [count for stage, count in settings.batch_stages() for _ in stage]
    assert min(sizes) >= size / 8
    assert set(sizes[round(ramp * steps) :]) <= {size}


def test_disentangled_embeddings_keep_the_discriminators_gradient_from_the_generator(tokenizer, tmp_path):
    model, gradients = objective("electra", "disentangled_embeddings=true"), []
    inputs = tokenizer.encode_examples([("kalo mise runa.", "tepo laki.")] * 8)
    batch = Masker(tokenizer)(inputs, np.random.default_rng(0), settings_of("electra"), 0)
    shared, shift = model.predictor.encoder.embeddings.words.weight, model.encoder.embeddings.words.weight
    for model.weight in (0, 50):
        gradients.append(torch.autograd.grad(model(batch), (shared, shift)))
    assert torch.equal(gradients[0][0], gradients[1][0])
    assert [bool(shifts.any()) for _, shifts in gradients] == [False, True]

    save_pretrained(model, tokenizer.stock, tmp_path / "saved")
    theirs = transformers.AutoModel.from_pretrained(tmp_path / "saved")
    torch.testing.assert_close(theirs.get_input_embeddings().weight, shared + shift)
    again = disturbed(objective("electra", "disentangled_embeddings=true"))
    continue_from(again, load_weights(tmp_path / "saved", tokenizer), tmp_path / "saved")
    torch.testing.assert_close(dict(again.named_parameters()), dict(model.named_parameters()))


@pytest.mark.parametrize(
    ("preset", "switches", "name"),
    [
        ("bert", ("rotary=true", "embedding=16"), "RoFormer"),
        ("roberta", ("rotary=true",), "RoFormer"),
        ("roberta", MODERN, "ModernBert"),
    ],
)
def test_switches_compute_what_transformers_class_does(preset, switches, name, tokenizer, tmp_path):
    model, inputs = objective(preset, *switches), random_inputs([3, 30, 17, 120], types=int(preset == "bert") * 2)
    save_pretrained(model, tokenizer.stock, tmp_path / "encoder")
    ours = disturbed(load_weights(tmp_path / "encoder", tokenizer).classifier(3, None))
    save_classifier(ours, TASKS["mnli"], tokenizer.stock, tmp_path / "classifier")
    theirs = []
    for kind, auto in (("encoder", "AutoModel"), ("classifier", "AutoModelForSequenceClassification")):
        convert(tmp_path / kind, out := tmp_path / f"{kind}-out")
        loaded, info = getattr(transformers, auto).from_pretrained(out, output_loading_info=True)
        assert type(loaded).__name__.startswith(name)
        assert loaded.config.architectures == [type(loaded).__name__]
        assert not any(info.values())
        text = transformers.AutoTokenizer.from_pretrained(out)("kalo mise.", "runa.", return_tensors="pt")
        assert text["input_ids"][0].tolist() == tokenizer.encode_examples([("kalo mise.", "runa.")]).ids.tolist()
        theirs.append(loaded.eval())
    batch = padded(inputs)
    expected = theirs[0](**batch).last_hidden_state[batch["attention_mask"].bool()]
    found = model.encoder(pack(inputs, False))[: len(inputs.ids)]
    torch.testing.assert_close(found, expected, atol=5e-5, rtol=1e-4)
    ((found + expected) * torch.randn_like(found)).sum().backward()
    words = model.encoder.embeddings.words.weight, theirs[0].get_input_embeddings().weight
    torch.testing.assert_close(words[0].grad[5:], words[1].grad[5:], atol=1e-3, rtol=1e-3)
    torch.testing.assert_close(ours.logits(inputs), theirs[1](**batch).logits, atol=5e-5, rtol=1e-4)
    assert torch.equal(
        load_classifier(tmp_path / "classifier", tokenizer, {}).eval().logits(inputs), ours.logits(inputs)
    )
    assert theirs[1].config.id2label[2] == "contradiction"


@pytest.mark.parametrize(
    ("preset", "switches", "reason"),
    [
        ("electra_deberta", ("gated_ffn=true",), "DeBERTa"),
        ("roberta", ("pre_norm=true",), "together"),
        ("bert", (*MODERN, "embedding=16"), "embedding=32"),
        ("bert", MODERN, "input_form=contiguous"),
    ],
)
def test_a_shape_that_no_class_holds_is_kept_whole_and_refused_at_export(preset, switches, reason, tokenizer, tmp_path):
    model = objective(preset, *switches)
    save_pretrained(model, tokenizer.stock, tmp_path / "saved")
    weights = load_weights(tmp_path / "saved", Tokenizer(tmp_path / "saved", 32))
    assert weights.shape == model.encoder.shape
    torch.testing.assert_close(weights.state, model.encoder.state_dict(), atol=0, rtol=0)
    with pytest.raises(InputError, match=reason):
        convert(tmp_path / "saved", tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("preset", PRESETS)
def test_neither_the_fast_recipe_nor_a_gate_adds_parameters(preset):
    paper = Pretraining.of(PRESETS[preset].settings)
    fast = Pretraining.of(vars(paper), fast_settings(paper.architecture, paper.objective))
    with torch.device("meta"):
        encoders = [Encoder(Shape.of(item, 30_522, 0, True)) for item in (paper, fast, replace(paper, gated_ffn=True))]
    counts = [sum(parameter.numel() for parameter in encoder.parameters()) for encoder in encoders]
    assert counts[0] == max(counts) < 1.01 * min(counts)


def test_a_trial_with_every_switch_resumes_exactly(pretraining, tmp_path):
    more = ("optimizer=muon", "masking=span", "final_mask_rate=0.4", "batch_ramp=0.5", "decay_fraction=0.2")
    spec = pretraining("electra", "steps=20", "disentangled_embeddings=true", *MODERN, *more)
    expected = reports(spec, tmp_path / "whole")
    found, resumed = broken_run(spec, tmp_path / "broken", kill=False)
    assert len(set(resumed)) > 4
    assert found == expected
    assert len({(tmp_path / run / "weights/model.safetensors").read_bytes() for run in ("whole", "broken")}) == 1


def test_the_held_out_masking_ignores_the_trainings(pretraining, tmp_path):
    other = ("masking=span", "mask_rate=0.5", "final_mask_rate=0.3", "mask_token_rate=0.1")
    specs = pretraining("bert", "steps=0"), pretraining("bert", "steps=0", *other)
    assert reports(specs[0], tmp_path / "a") == reports(specs[1], tmp_path / "b")


def test_a_budget_allows_for_the_batch_ramp(pretraining, tmp_path, monkeypatch):
    clock = [0.0]

    def step(loop):
        clock[0] += 0.01 * sum(len(part.inputs) for part in loop.workload.micro_batches(loop.step))

    monkeypatch.setattr("sb.trainers.jobs.budget.time.perf_counter", lambda: clock[0])
    monkeypatch.setattr("sb.trainers.loop.Loop.train_step", step)
    spec = pretraining("bert", "batch_ramp=0.6", budget="60s")
    facts = next(item for item in TrialRunner().run(assignment(spec, tmp_path)) if isinstance(item, Facts))
    steps = facts.steps
    assert 0.01 * replace(spec.trial({}), steps=steps).inputs_before(steps) == pytest.approx(60, rel=0.01)


@pytest.mark.parametrize("preset", PRESETS)
def test_the_fast_recipe_exports_and_its_lower_heads_start_at_a_neighbour(preset, pretraining, store, tmp_path):
    spec = pretraining(preset, "steps=0", "hidden=128", "embedding=128", recipe="Fast")
    reports(spec, tmp_path)
    folder = tmp_path / "weights"
    if is_native(folder):
        convert(folder, tmp_path / "out")
        folder = tmp_path / "out"
    model, info = transformers.AutoModel.from_pretrained(folder, output_loading_info=True, attn_implementation="eager")
    assert not any(info.values())
    lower, upper = model.eval()(torch.arange(10, 40)[None], output_attentions=True).attentions
    assert sorted((torch.arange(30) - lower[0].argmax(-1))[:, 1:-1].mode().values.tolist()) == [-1, 1]
    assert upper.max() < 0.2
    notes = pretraining_departures(spec, {}, 0, 1)
    assert "the fast recipe" in notes
    assert "muon" not in " ".join(notes)


def test_a_mask_rate_that_is_set_ends_the_fast_recipes_schedule(pretraining):
    settings = pretraining("bert", "steps=10", "mask_rate=0.5", recipe="fast").trial({})
    assert settings.mask_rate_at(0) == settings.mask_rate_at(10) == 0.5


def test_further_pretraining_keeps_the_recipe_and_the_shape(pretraining, store):
    pretraining("bert", "steps=4", name="first", recipe="fast")
    kept, undone = (
        add_pretrain(store, PretrainRequest(model="first", recipe=recipe, settings=["steps=2"])).spec.trial({})
        for recipe in (None, "paper")
    )
    assert (kept.optimizer, kept.rotary, kept.mask_rate) == ("muon", True, 0.4)
    assert (undone.optimizer, undone.rotary, undone.mask_rate, undone.dropout) == ("adamw", True, 0.15, None)


def test_a_search_of_lists_tries_each_combination_first_and_unlike_schedules_are_not_pruned(
    pretraining, store, tmp_path
):
    (tmp_path / "space.toml").write_text('masking = ["token", "word", "span"]\ndecay_fraction = [0.2, 1]')
    assert not pretraining("bert", trials=6, space=str(tmp_path / "space.toml")).prune
    store.move_job(1, "running")
    for score in range(6):
        store.add_report(new_trial(store, store.job(1)), 8, 1, score, {}, "done")
    assert len({str(trial.params) for trial in store.trials(1)}) == 6


@pytest.mark.parametrize(
    ("preset", "space", "message"),
    [
        ("bert", "disentangled_embeddings = [true, false]", "needs a generator"),
        ("bert", "span_words = [2, 3]", "needs masking=span"),
        ("bert", "local_start = [true]", "needs relative positions"),
        ("deberta", "rotary = [false, true]", "positions of its own"),
        ("bert", "hidden = [256, 72]\nheads = [4, 8]\nrotary = [false, true]", "each head has 9"),
    ],
)
def test_a_switch_that_cannot_work_is_refused_when_it_is_queued(preset, space, message, store, tmp_path):
    (tmp_path / "space.toml").write_text(space)
    with pytest.raises(InputError, match=message):
        add_pretrain(store, PretrainRequest(model=preset, trials=4, space=str(tmp_path / "space.toml")))
