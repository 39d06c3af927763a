"""A Hugging Face language model plays, beside the baselines, and the expert judges its moves.

python examples/language_model.py HuggingFaceTB/SmolLM2-135M-Instruct --deals 10
"""

import argparse

from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from trigon_agents import evaluate, from_text


def replier(name, max_new_tokens, batch_size):
    """A function from prompts to the model's likeliest replies."""
    continues_prompt = not AutoConfig.from_pretrained(name).is_encoder_decoder
    kind = AutoModelForCausalLM if continues_prompt else AutoModelForSeq2SeqLM
    model = kind.from_pretrained(name, dtype="float32")
    side = "left" if continues_prompt else "right"
    tokenizer = AutoTokenizer.from_pretrained(name, padding_side=side)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    chats = bool(tokenizer.chat_template)

    def reply_to_batch(prompts):
        if chats:
            turns = [[{"role": "user", "content": prompt}] for prompt in prompts]
            prompts = tokenizer.apply_chat_template(
                turns, add_generation_prompt=True, tokenize=False
            )
        inputs = tokenizer(prompts, padding=True, add_special_tokens=not chats, return_tensors="pt")
        outputs = model.generate(
            **inputs,
            max_new_tokens=max_new_tokens,
            do_sample=False,
            pad_token_id=tokenizer.pad_token_id,
        )
        start = inputs["input_ids"].shape[1] if continues_prompt else 0
        return tokenizer.batch_decode(outputs[:, start:], skip_special_tokens=True)

    def reply(prompts):
        batches = (prompts[n : n + batch_size] for n in range(0, len(prompts), batch_size))
        return [text for batch in batches for text in reply_to_batch(batch)]

    return reply


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a name on the Hugging Face hub, or a folder")
    parser.add_argument("--game", default="klondike")
    parser.add_argument("--deals", type=int, default=10)
    parser.add_argument("--max-new-tokens", type=int, default=24)
    parser.add_argument("--batch-size", type=int, default=10)
    parser.add_argument("--transcript", default="transcript.jsonl")
    options = parser.parse_args()

    reply = replier(options.model, options.max_new_tokens, options.batch_size)
    agents = {options.model: from_text(reply, options.game), "random": "random"}
    result = evaluate(
        agents | {"heuristic": "heuristic"},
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
