"""Stable-Baselines3 on the workload of `learner-ppo` or `learner-sac`: pendulum.py ppo|sac SEED."""

import json
import sys
import time

import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy


def main(algorithm: str, seed: int) -> None:
    torch.set_num_threads(1)
    network = {"net_arch": [64, 64], "activation_fn": torch.nn.ReLU}
    shared = {"policy_kwargs": network, "learning_rate": 1e-3, "seed": seed}
    if algorithm == "ppo":
        env, steps = make_vec_env("Pendulum-v1", 4, seed), 74 * 4096
        model = PPO("MlpPolicy", env, n_steps=1024, batch_size=256, n_epochs=2, gamma=0.9, **shared)
    else:
        env, steps = make_vec_env("Pendulum-v1", 1, seed), 10_000
        model = SAC("MlpPolicy", env, batch_size=100, learning_starts=100, **shared)
    started = time.perf_counter()
    model.learn(steps)
    seconds = time.perf_counter() - started
    mean_return, _ = evaluate_policy(model, make_vec_env("Pendulum-v1", 50, 1000 + seed), 200)
    print(json.dumps({"seconds": seconds, "mean_return": float(mean_return)}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
