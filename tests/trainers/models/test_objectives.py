"""Masking, sampling and the two objectives, against their definitions and transformers' heads."""

import numpy as np
import pytest
import torch
import transformers
from scipy import stats
from torch.nn import functional

from sb.search_spaces.presets import PRESETS
from sb.search_spaces.settings import Pretraining
from sb.trainers.data.corpus.masking import Masker
from sb.trainers.models.formats.configs import config_of
from sb.trainers.models.formats.load import continue_from, load_weights
from sb.trainers.models.formats.translate import to_transformers
from sb.trainers.models.objectives import build_objective
from sb.trainers.models.shape import Shape
from sb.trainers.models.vocabulary import guess
from support import TINY, VOCAB, padded, random_inputs, stock_model

MASK = 4


class Vocabulary:
    special = np.arange(5)

    def __len__(self):
        return VOCAB

    def token_id(self, _):
        return MASK


masker = Masker(Vocabulary())


def preset_settings(preset, *more):
    return Pretraining.of(PRESETS[preset].settings, Pretraining.parse(more))


def masked(lengths, settings, seed=0):
    inputs = random_inputs(lengths)
    inputs.ids[inputs.starts], inputs.ids[inputs.starts + inputs.lengths - 1] = 2, 3
    return inputs, masker(inputs, np.random.default_rng(seed), settings, 0)


def tiny_objective(preset):
    settings = preset_settings(preset, *TINY)
    torch.manual_seed(0)
    model = build_objective(Shape.of(settings, VOCAB, 0, True), settings).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return model, settings


@pytest.mark.parametrize("preset", PRESETS)
def test_masking_rates(preset):
    inputs, batch = masked([128, 37, 9] * 1000, preset_settings(preset))
    hidden = batch.inputs.ids[batch.rows]
    assert len(batch.rows) / (inputs.ids > MASK).sum() == pytest.approx(0.15, abs=0.001)
    shares = [(hidden == MASK).mean(), (hidden == batch.targets).mean()]
    assert shares == pytest.approx([0.85, 0.15] if "electra" in preset else [0.8, 0.1], abs=0.01)
    assert batch.targets.min() > MASK
    assert hidden.min() == MASK  # no random token is a special one
    assert np.array_equal(np.delete(batch.inputs.ids, batch.rows), np.delete(inputs.ids, batch.rows))
    assert np.array_equal(batch.targets, inputs.ids[batch.rows])


def test_every_place_is_masked_equally_often_and_afresh():
    settings = preset_settings("bert")
    inputs, batch = masked([40] * 4000, settings)
    assert stats.chisquare(np.bincount(inputs.positions[batch.rows])[1:]).pvalue > 0.01
    assert np.isin(batch.rows, masked([40] * 4000, settings, seed=1)[1].rows).mean() == pytest.approx(0.15, abs=0.01)


def sample(logits, draws, dtype=torch.float32):
    """Through the whole head, whose one input picks out `logits`."""
    x, targets = torch.ones(len(draws), 1, dtype=dtype), torch.zeros(len(draws), dtype=torch.int64)
    return guess(x, logits[:, None], torch.zeros(len(logits)), targets, draws)[1]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_samples_follow_the_distribution_into_its_tail(dtype):
    zipf = torch.arange(1, 30_523, dtype=torch.float64) ** -1.1
    log_probabilities = (zipf / zipf.sum()).log().to(dtype)
    draws = torch.from_numpy(np.random.default_rng(0).random(4000, np.float32))
    with torch.autocast("cpu", torch.bfloat16):
        tokens = torch.cat([sample(log_probabilities, part, dtype) for part in draws.split(200)])
    edges = [0, 1, 10, 100, 1000, 10_000, 30_522]
    expected = np.add.reduceat(log_probabilities.double().exp().numpy(), edges[:-1])
    assert expected[-2:].sum() > 0.15
    assert stats.chisquare(np.histogram(tokens, edges)[0], 4000 * expected / expected.sum()).pvalue > 0.01


def test_an_impossible_token_is_never_sampled():
    log_probabilities = torch.tensor([0, 0.5, 0, 0.5, 0]).log()
    assert sample(log_probabilities, torch.tensor([0, 0.5, 1 - 2**-24])).tolist() == [1, 3, 3]


@pytest.mark.parametrize("name", ["bert", "roberta", "electra", "deberta"])
def test_masked_token_loss_matches_transformers(name, tokenizer, tmp_path):
    theirs = stock_model(name, transformers.AutoModelForMaskedLM)
    theirs.save_pretrained(tmp_path)
    weights, settings = load_weights(tmp_path, tokenizer), preset_settings("bert")
    ours = build_objective(weights.shape, settings).eval()
    continue_from(ours, weights, tmp_path)
    inputs, batch = masked([30, 11, 25], settings)
    labels = np.full(len(inputs.ids), -100)
    labels[batch.rows] = batch.targets
    expected = theirs(
        **padded(batch.inputs, theirs.config.pad_token_id), labels=padded(inputs, -100, labels)["input_ids"]
    ).loss
    found = ours(batch)
    torch.testing.assert_close(found, expected)
    (found + expected).backward()
    torch.testing.assert_close(ours.bias.grad, theirs.get_output_embeddings().bias.grad)
    torch.testing.assert_close(
        ours.encoder.embeddings.words.weight.grad[5:], theirs.get_input_embeddings().weight.grad[5:]
    )


def in_transformers(encoder):
    theirs = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**config_of(encoder.shape)))
    theirs.load_state_dict(to_transformers(encoder.state_dict(), encoder.shape))
    return theirs.eval()


@pytest.mark.parametrize("preset", ["electra", "electra_deberta"])
def test_replaced_token_loss_matches_its_definition(preset):
    model, settings = tiny_objective(preset)
    inputs, batch = masked([30, 11, 25], settings)
    generator, real = model.predictor, padded(inputs)["attention_mask"].bool()
    with torch.no_grad():
        generator.bias[batch.targets[0]] += 6  # so that some samples are the original
    states = in_transformers(generator.encoder)(**padded(batch.inputs)).last_hidden_state[real]
    logits = generator.norm(functional.gelu(generator.dense(states))) @ model.encoder.embeddings.words.weight.T
    logits = (logits + generator.bias)[batch.rows]
    batch.draws[0] = logits[0].softmax(-1).cumsum(-1)[batch.targets[0]].item() - 0.01
    filled = inputs.ids.copy()
    filled[batch.rows] = (logits.softmax(-1).cumsum(-1).detach().numpy() <= batch.draws[:, None]).sum(1)
    replaced = torch.tensor(filled != inputs.ids)
    assert 0 < replaced.sum() < len(batch.rows)
    verdicts = model.judge(in_transformers(model.encoder)(**padded(inputs, ids=filled)).last_hidden_state[real])
    detection = functional.binary_cross_entropy_with_logits(verdicts[:, 0], replaced.float())
    torch.testing.assert_close(
        model(batch), functional.cross_entropy(logits, torch.tensor(batch.targets)) + 50 * detection
    )


@pytest.mark.parametrize(
    ("preset", "shared"),
    [("electra", {"words", "positions", "types", "norm"}), ("electra_deberta", {"words", "types"})],
)
def test_the_generator_is_a_quarter_and_shares_embeddings(preset, shared):
    settings = preset_settings(preset)
    with torch.device("meta"):
        model = build_objective(Shape.of(settings, 30_522, 0, True), settings)
    small = model.predictor.encoder
    assert (small.shape.layers, small.shape.hidden, small.shape.heads, small.shape.ffn) == (12, 64, 1, 256)
    parts = small.embeddings.named_children()
    assert {name for name, part in parts if part is getattr(model.encoder.embeddings, name)} == shared


def test_the_mask_decoder_runs_the_last_layer_twice_with_absolute_positions():
    model, settings = tiny_objective("deberta")
    _, batch = masked([20], settings)
    theirs, length = in_transformers(model.encoder), 20
    below = theirs(**padded(batch.inputs), output_hidden_states=True).hidden_states[-2]
    last, table = theirs.encoder.layer[-1], theirs.encoder.get_rel_embedding()
    # transformers' own `query_states` path is broken, so the queries are swapped in as its projection runs.
    queries = below + model.decoder_positions.weight[:length]
    for _ in range(2):

        def swap(module, _, output, queries=queries):
            parts = output.unflatten(-1, (2, 3, -1)).clone()
            parts[..., 0, :] = functional.linear(queries, module.weight).unflatten(-1, (2, 3, -1))[..., 0, :]
            return parts.flatten(-3)

        with last.attention.self.in_proj.register_forward_hook(swap):
            mask, distances = torch.ones(1, 1, length, length), theirs.encoder.get_rel_pos(below)
            context, _ = last.attention.self(below, mask, relative_pos=distances, rel_embeddings=table)
        mixed = last.attention.output(context, queries)
        queries = last.output(last.intermediate(mixed), mixed)
    found = model.encoder(model.pack(batch, static=False), decoder_positions=model.decoder_positions)
    torch.testing.assert_close(found[:length], queries[0])
    model(batch).backward()
    assert model.decoder_positions.weight.grad.abs().sum() > 0
    assert tiny_objective("electra_deberta")[0].predictor.decoder_positions is None


@pytest.mark.parametrize("preset", PRESETS)
def test_micro_batches_add_up_to_the_batchs_gradient(preset):
    model, settings = tiny_objective(preset)
    _, batch = masked([30, 3, 25, 8, 32, 17, 4], settings)
    gradients = []
    for size in (None, 1, 3):
        model.zero_grad()
        for part in batch.split(size):
            model(part).backward()
        gradients.append({name: parameter.grad.clone() for name, parameter in model.named_parameters()})
    for accumulated in gradients[1:]:
        torch.testing.assert_close(accumulated, gradients[0], atol=2e-5, rtol=1e-4)
