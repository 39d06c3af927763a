from sb3_contrib import MaskablePPO

from trigon_agents import evaluate, from_sb3
from trigon_train import CardPolicy, TrigonVecEnv

envs = TrigonVecEnv(1024, mode="useful", observation="planes", reward="win", winnable_only=True)
model = MaskablePPO(CardPolicy, envs, n_steps=8, batch_size=1024, n_epochs=1, gamma=1.0, seed=0)
model.learn(200_000)
for agent in evaluate({"mine": from_sb3(model), "random": "random"}, deals=20_000)["agents"]:
    print(f"{agent['name']} wins {agent['share_of_winnable'][0]:.1%} of the winnable deals")
