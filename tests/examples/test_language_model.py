"""The example runs on tiny models with random weights, so that no test needs a model hub."""

import json
import runpy
import sys

import pytest

from tests.optional import require
from tests.processes import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.ci_only]


def save_model_that_knows_only_draw(folder, kind):
    """Its words are `draw` and two marks, which its settings forbid it to say."""
    import tokenizers
    import transformers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, ".": 1, "draw": 2}, "?"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token=".")
    shared = {"vocab_size": 3, "eos_token_id": 1}
    if kind == "chat":
        tokenizer.chat_template = "{{ messages[0].content }} ?"
        config = transformers.GPT2Config(n_embd=4, n_layer=1, n_head=1, bos_token_id=1, **shared)
        model = transformers.GPT2LMHeadModel(config)
    else:
        sizes = {"d_model": 4, "d_kv": 4, "d_ff": 4, "num_layers": 1, "num_heads": 1}
        config = transformers.T5Config(decoder_start_token_id=1, **sizes, **shared)
        model = transformers.T5ForConditionalGeneration(config)
    model.generation_config.suppress_tokens = [0, 1]
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


@pytest.mark.parametrize("kind", ["chat", "encoder and decoder"])
def test_a_model_plays_and_is_judged(kind, tmp_path, monkeypatch, capsys):
    require("transformers", "torch")
    monkeypatch.chdir(tmp_path)
    save_model_that_knows_only_draw("tiny", kind)
    arguments = ["tiny", "--game", "thumb_and_pouch", "--deals", "3", "--batch-size", "2"]
    monkeypatch.setattr(sys, "argv", ["", *arguments, "--max-new-tokens", "1"])
    runpy.run_path(str(ROOT / "examples" / "language_model.py"), run_name="__main__")

    assert "tiny: won 0 of 3 games, forfeited 3; chance given up" in capsys.readouterr().out
    lines = [json.loads(line) for line in (tmp_path / "transcript.jsonl").read_text().splitlines()]
    assert {line["reply"] for line in lines} == {"draw"}
    assert {line["move"] for line in lines} == {"draw", None}  # Until the stock runs out.
