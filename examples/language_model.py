"""A Hugging Face language model plays, beside the baselines, and the expert judges its moves.

It plays twice: by writing its replies, and by choosing the move on offer that it finds likeliest.
A small model seldom writes a legal move, but by choosing it finishes every game.

python examples/language_model.py HuggingFaceTB/SmolLM2-135M-Instruct --deals 10
"""

import argparse
import copy
import re

import torch
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    DynamicCache,
)

from trigon_agents import evaluate, from_text


class Player:
    """`write` and `choose` are functions from prompts to replies."""

    def __init__(self, name, dtype, max_new_tokens, batch_size):
        self.continues_prompt = not AutoConfig.from_pretrained(name).is_encoder_decoder
        kind = AutoModelForCausalLM if self.continues_prompt else AutoModelForSeq2SeqLM
        self.model = kind.from_pretrained(name, dtype=dtype)
        side = "left" if self.continues_prompt else "right"
        self.tokenizer = AutoTokenizer.from_pretrained(name, padding_side=side)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        self.max_new_tokens, self.batch_size = max_new_tokens, batch_size
        self.cache, self.cached_ids = DynamicCache(), []

    def write(self, prompts):
        for first in range(0, len(prompts), self.batch_size):
            inputs = self.inputs(prompts[first : first + self.batch_size])
            outputs = self.model.generate(
                **inputs,
                max_new_tokens=self.max_new_tokens,
                do_sample=False,
                # A model's own defaults may punish it for naming a move from the prompt.
                repetition_penalty=1.0,
                no_repeat_ngram_size=0,
                pad_token_id=self.tokenizer.pad_token_id,
            )
            start = inputs["input_ids"].shape[1] if self.continues_prompt else 0
            yield from self.tokenizer.batch_decode(outputs[:, start:], skip_special_tokens=True)

    def choose(self, prompts):
        for prompt in prompts:
            moves = re.search("Moves on offer: (.*)", prompt)[1].split(", ")
            yield moves[self.log_likelihoods(prompt, moves).argmax()]

    @torch.no_grad()
    def log_likelihoods(self, prompt, moves):
        """Of each move after "Move:". The prompt is read once for all of them."""
        ids, count = self.inputs([prompt], "Move:")["input_ids"], len(moves)
        answers = self.tokenizer(
            [f" {move}" for move in moves],
            add_special_tokens=False,
            padding=True,
            padding_side="right",
            return_tensors="pt",
        )
        tokens = answers["input_ids"]
        if self.continues_prompt:
            read = self.cache_of(ids[0, :-1].tolist())
            read.batch_repeat_interleave(count)
            before = torch.cat([ids[:, -1:].expand(count, 1), tokens[:, :-1]], dim=1)
            logits = self.model(before, cache=read).logits
        else:
            read = self.model.get_encoder()(ids).last_hidden_state.expand(count, -1, -1)
            logits = self.model(encoder_outputs=(read,), labels=tokens).logits
        of_tokens = logits.float().log_softmax(dim=2).gather(2, tokens[..., None])[..., 0]
        return (of_tokens * answers["attention_mask"]).sum(dim=1)

    def cache_of(self, ids):
        """The rules begin every prompt, so what the last prompt shares is not read again."""
        shared, most = 0, min(len(self.cached_ids), len(ids) - 1)
        while shared < most and self.cached_ids[shared] == ids[shared]:
            shared += 1
        if stale := len(self.cached_ids) - shared:
            self.cache.crop(-stale)
        self.model.base_model(torch.tensor([ids[shared:]]), cache=self.cache, use_cache=True)
        self.cached_ids = ids
        return copy.deepcopy(self.cache)

    def inputs(self, prompts, opening=""):
        """The reply begins with `opening`."""
        if chats := bool(self.tokenizer.chat_template):
            turns = [[{"role": "user", "content": prompt}] for prompt in prompts]
            prompts = self.tokenizer.apply_chat_template(
                turns, add_generation_prompt=True, tokenize=False
            )
        texts = [prompt + ("" if chats else "\n") + opening for prompt in prompts]
        return self.tokenizer(
            texts, padding=True, add_special_tokens=not chats, return_tensors="pt"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a name on the Hugging Face hub, or a folder")
    parser.add_argument("--game", default="klondike")
    parser.add_argument("--deals", type=int, default=10)
    parser.add_argument("--only", choices=["writing", "choosing"])
    parser.add_argument("--dtype", default="float32", help="bfloat16 is quicker on a recent CPU")
    parser.add_argument("--max-new-tokens", type=int, default=24)
    parser.add_argument("--batch-size", type=int, default=10)
    parser.add_argument("--transcript", default="transcript.jsonl")
    options = parser.parse_args()

    player = Player(options.model, options.dtype, options.max_new_tokens, options.batch_size)
    agents = {
        f"{options.model} {way}": from_text(reply, options.game)
        for way, reply in {"writing": player.write, "choosing": player.choose}.items()
        if options.only in (None, way)
    }
    result = evaluate(
        agents | {"random": "random", "heuristic": "heuristic"},
        deals=options.deals,
        judge="expert",
        transcript=options.transcript,
        solver_budget=0,
        workers=1,
    )
    for row in result["agents"]:
        low, high = row["chance_given_up_interval"]
        print(
            f"{row['name']}: won {row['wins']} of {options.deals} games, "
            f"forfeited {row['forfeited_games']}; chance given up a game "
            f"{row['chance_given_up']:.1%} ({low:.1%} to {high:.1%})"
        )


if __name__ == "__main__":
    main()
