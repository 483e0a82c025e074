"""Embedding tables that two towers share."""

import numpy as np
import torch
import transformers

from sb.trainers.data.corpus.masking import Masker
from sb.trainers.models.formats.load import continue_from, load_weights
from sb.trainers.models.formats.save import save_pretrained
from support import disturbed, objective, settings_of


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
