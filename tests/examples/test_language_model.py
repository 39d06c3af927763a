"""The examples run on tiny models with random weights, so that no test needs a model hub."""

import json
import re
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


def run(example, *arguments, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", *arguments])
    runpy.run_path(str(ROOT / "examples" / example), run_name="__main__")


@pytest.mark.parametrize("kind", ["chat", "encoder and decoder"])
def test_a_model_plays_and_is_judged(kind, tmp_path, monkeypatch, capsys):
    require("transformers", "torch")
    monkeypatch.chdir(tmp_path)
    save_model_that_knows_only_draw("tiny", kind)
    arguments = ["tiny", "--game", "thumb_and_pouch", "--deals", "3", "--batch-size", "2"]
    run("language_model.py", *arguments, "--max-new-tokens", "1", monkeypatch=monkeypatch)

    table = capsys.readouterr().out
    assert "tiny writing: won 0 of 3 games, forfeited 3; chance given up" in table
    assert re.search("tiny choosing: won . of 3 games, forfeited 0; ", table)
    lines = [json.loads(line) for line in (tmp_path / "transcript.jsonl").read_text().splitlines()]
    written = [line for line in lines if line["agent"] == "tiny writing"]
    assert {line["reply"] for line in written} == {"draw"}
    assert {line["move"] for line in written} == {"draw", None}  # Until the stock runs out.


def save_llama(folder, words, spread=0.02):
    """SmolLM2's architecture. It knows these words, and takes any other for the first."""
    import tokenizers
    import torch
    import transformers

    numbers = {word: number for number, word in enumerate(words)}
    known = tokenizers.Tokenizer(tokenizers.models.WordLevel(numbers, words[0]))
    known.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=known, eos_token=words[1])
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1}
    config = transformers.LlamaConfig(
        vocab_size=len(words),
        num_hidden_layers=2,
        eos_token_id=1,
        initializer_range=spread,
        **sizes,
    )
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(config)
    model.generation_config.repetition_penalty = 100.0
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return model


def test_it_scores_whole_replies_and_punishes_no_repeat(tmp_path):
    require("transformers", "torch")
    import torch

    words = ["?", ".", "draw", "4H", "5S", "Move:"]
    model = save_llama(tmp_path, words, spread=0.5)
    player = runpy.run_path(ROOT / "examples" / "language_model.py")["Player"](
        tmp_path, "float32", 8, 1
    )

    def next_words(*said):
        return model(torch.tensor([list(map(words.index, said))])).logits[0, -1].log_softmax(0)

    first, second = next_words("draw", "5S", "Move:"), next_words("draw", "5S", "Move:", "4H")
    player.log_likelihoods("draw 4H 4H 5S", ["draw"])  # It leaves a cache behind.
    found = player.log_likelihoods("draw 5S", ["draw", "4H 5S"])
    assert found.tolist() == pytest.approx([first[2].item(), (first[3] + second[4]).item()], 1e-4)

    said = ["draw", "4H", "5S"]
    while len(said) < 3 + 8 and said[-1] != ".":
        said.append(words[next_words(*said).argmax()])
    assert list(player.write(["draw 4H 5S"])) == [" ".join(said[3:]).removesuffix(" .")]


def test_a_step_of_grpo_tunes_the_last_layer_alone(tmp_path, monkeypatch, capsys):
    require("trl", "datasets", "torch")
    from safetensors.torch import load_file

    monkeypatch.chdir(tmp_path)
    before = save_llama("tiny", ["!", ".", "draw"]).state_dict()
    # A step learns only if a group's rewards differ, as they do where some replies may draw.
    arguments = ["--model", "tiny", "--game", "thumb_and_pouch", "--steps", "1", "--layers", "1"]
    run("grpo.py", *arguments, "--validation", "8", "--save", "tuned", monkeypatch=monkeypatch)

    rows = re.findall(r"^(\w+) +-?\d\.\d+ \(", capsys.readouterr().out, re.MULTILINE)
    assert " ".join(rows) == "before after gain first last draw bank random heuristic best"
    after = load_file("tuned/model.safetensors")
    changed = {name.split(".")[2] for name in after if not after[name].equal(before[name])}
    assert changed == {"1"}
