"""Configs that train in a moment."""

import json

PPO = {"method": "ppo", "batch_size": 64}
IMITATION = {"method": "imitation", "teacher": "heuristic"}
PLAYOUTS = {"method": "playouts", "reshuffles": 2}


def tiny_config(folder, *stages, name="tiny.toml", times=1, network=None, **settings):
    """Each stage has four rounds of 128 steps, unless it says otherwise."""
    tables = [
        ("", settings),
        ("[network]", {"width": 8} | (network or {})),
        ("[validation]", {"deals": 20, "times": times}),
        ("[evaluation]", {"deals": 8}),
        *(
            ("[[stages]]", {"steps": 512, "envs": 32, "steps_per_env": 4} | stage)
            for stage in stages or [PPO]
        ),
    ]
    lines = []
    for header, fields in tables:
        lines += [header, *(f"{key} = {json.dumps(value)}" for key, value in fields.items())]
    (folder / name).write_text("\n".join(lines))
    return folder / name


def policy_of(run):
    return (run / "policy.safetensors").read_bytes()


def weights_of(run):
    """Those at the end of training, which the best policy need not be."""
    import safetensors.numpy

    tensors = safetensors.numpy.load_file(run / "checkpoint.safetensors")
    return {name: each.tobytes() for name, each in tensors.items() if name.startswith("network/")}
