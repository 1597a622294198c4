"""The default judge's family skips the relative positions that a text cannot have."""

import pytest
import torch
import transformers

from tacit.inference.backends.classifier.deberta import skip_unused_positions


@pytest.mark.parametrize("length", [1, 5, 15, 16, 17, 64])
@pytest.mark.parametrize("buckets", [16, -1])
def test_the_results_stay_the_same_at_any_length(length, buckets):
    config = transformers.DebertaV2Config(
        vocab_size=50,
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=64,
        relative_attention=True,
        position_buckets=buckets,
        pos_att_type=["p2c", "c2p"],
        share_att_key=True,
        initializer_range=0.5,
    )
    torch.manual_seed(0)
    model, tokens = transformers.DebertaV2Model(config).eval(), torch.randint(1, 50, (2, length))
    expected = model(tokens).last_hidden_state
    skip_unused_positions(model)
    model(tokens[:, :1])
    torch.testing.assert_close(model(tokens).last_hidden_state, expected, atol=1e-4, rtol=0)
    assert model.encoder.layer[0].attention.self.pos_ebd_size <= length
