"""Tunes a small language model on puzzles with TRL's GRPO, on a CPU.

A reply earns the value of its move, and 0 if it names none on offer.

python examples/grpo.py --bf16
"""

import argparse
import tempfile

import numpy as np
import torch
from datasets import Dataset
from scipy import stats
from transformers import AutoModelForCausalLM, AutoTokenizer, set_seed
from trl import GRPOConfig, GRPOTrainer

from trigon_agents import puzzles
from trigon_env import read_move
from trigon_train.studies.puzzles import trick_rewards

# The prompt ends with this. Left to itself a small model never gives an answer, and GRPO learns
# nothing from a group of replies that all earn 0.
OPENING = "Move:"
REPLY_TOKENS = 6
PUZZLES_A_STEP, REPLIES_A_PUZZLE = 2, 4


def short_prompt(puzzle):
    """Without the rules, which would be two thirds of the work. A larger model should get them."""
    return {"prompt": f"{puzzle['board']}Moves on offer: {', '.join(puzzle['moves'])}\n{OPENING}"}


def value_of_move(completions, moves, values, **_):
    """TRL hands a reward function each column of the data set."""
    return [
        dict(zip(offered, worth, strict=True)).get(read_move(OPENING + completion), 0.0)
        for completion, offered, worth in zip(completions, moves, values, strict=True)
    ]


def likeliest_replies(model, tokenizer, prompts, bf16):
    model.eval()
    for first in range(0, len(prompts), 10):
        inputs = tokenizer(prompts[first : first + 10], padding=True, return_tensors="pt")
        with torch.autocast("cpu", enabled=bf16):
            outputs = model.generate(
                **inputs,
                max_new_tokens=REPLY_TOKENS,
                do_sample=False,
                repetition_penalty=1.0,
                use_cache=True,
            )
        replies = outputs[:, inputs["input_ids"].shape[1] :]
        yield from tokenizer.batch_decode(replies, skip_special_tokens=True)


def tune(model, tokenizer, training, options):
    # Only the last layers learn, which spares most of the backward pass.
    model.requires_grad_(False)
    model.base_model.layers[-options.layers :].requires_grad_(True)
    with tempfile.TemporaryDirectory() as scratch:
        config = GRPOConfig(
            scratch,
            max_steps=options.steps,
            learning_rate=options.learning_rate,
            # On a CPU, TRL scores every token of the prompt too, which takes much memory.
            per_device_train_batch_size=1,
            gradient_accumulation_steps=PUZZLES_A_STEP * REPLIES_A_PUZZLE,
            num_generations=REPLIES_A_PUZZLE,
            max_completion_length=REPLY_TOKENS,
            temperature=0.7,
            use_cpu=True,
            bf16=options.bf16,
            activation_checkpointing=False,
            logging_steps=4,
            save_strategy="no",
            report_to="none",
            seed=options.seed,
        )
        trainer = GRPOTrainer(model, value_of_move, config, training, processing_class=tokenizer)
        trainer.train()


def row(name, rewards):
    mean, error = np.mean(rewards), stats.t.ppf(0.975, len(rewards) - 1) * stats.sem(rewards)
    return f"{name:10} {mean:.2f} ({mean - error:.2f} to {mean + error:.2f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--game", default="saratoga")
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--layers", type=int, default=6, help="how many of the last ones learn")
    parser.add_argument("--learning-rate", type=float, default=2e-4)
    parser.add_argument("--validation", type=int, default=100, help="how many puzzles")
    parser.add_argument("--bf16", action="store_true", help="quicker on a CPU that has it")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--save", metavar="FOLDER", help="for the tuned model")
    options = parser.parse_args()

    set_seed(options.seed)
    model = AutoModelForCausalLM.from_pretrained(options.model, dtype="float32")
    tokenizer = AutoTokenizer.from_pretrained(options.model, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    training = puzzles(options.game, options.steps * PUZZLES_A_STEP, seed=options.seed)
    validation = puzzles(options.game, options.validation, "validation")
    prompts = [short_prompt(puzzle)["prompt"] for puzzle in validation]
    moves, values = ([puzzle[key] for puzzle in validation] for key in ("moves", "values"))

    def judged(name):
        replies = list(likeliest_replies(model, tokenizer, prompts, options.bf16))
        rewards = value_of_move(replies, moves, values)
        legal = np.mean(value_of_move(replies, moves, [[1] * len(each) for each in moves]))
        return rewards, f"{row(name, rewards)}, {legal:.0%} of its moves on offer"

    before, row_before = judged("before")
    tune(model, tokenizer, Dataset.from_list(training).map(short_prompt), options)
    if options.save:
        model.save_pretrained(options.save)
        tokenizer.save_pretrained(options.save)
    after, row_after = judged("after")

    print(f"\nMean reward on {len(validation)} validation puzzles, with its 95% interval")
    print(row_before, row_after, row("gain", np.subtract(after, before)), sep="\n")
    for trick, rewards in trick_rewards(validation).items():
        print(row(trick, rewards))


if __name__ == "__main__":
    main()
