"""sb3-contrib's RecurrentPPO on CartPole with no velocities: recurrent.py SEED SCORE.

The settings are those that rl-baselines3-zoo has tuned for this task. Only learning is timed.
"""

import json
import sys
import time
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

STEPS = 100_000
STEPS_BETWEEN_SCORES = 2048
EPISODES = 20


def without_velocities() -> Any:
    space = gym.spaces.Box(-5.0, 5.0, (2,), np.float32)
    return gym.wrappers.TransformObservation(gym.make("CartPole-v1"), lambda it: it[::2], space)


def main(seed: int, score: float) -> None:
    torch.set_num_threads(1)
    env = VecNormalize(make_vec_env(without_velocities, 8, seed), gamma=0.98)
    fresh = VecNormalize(
        make_vec_env(without_velocities, EPISODES, 1000 + seed), False, True, False
    )
    fresh.obs_rms = env.obs_rms
    steps, seconds, mean_return = 0, 0.0, 0.0
    model = RecurrentPPO(
        "MlpLstmPolicy",
        env,
        n_steps=32,
        batch_size=256,
        gae_lambda=0.8,
        gamma=0.98,
        n_epochs=20,
        learning_rate=lambda _: 1e-3 * (1 - steps / STEPS),
        clip_range=lambda _: 0.2 * (1 - steps / STEPS),
        policy_kwargs={
            "ortho_init": False,
            "activation_fn": torch.nn.ReLU,
            "lstm_hidden_size": 64,
            "net_arch": {"pi": [64], "vf": [64]},
        },
        seed=seed,
    )
    while steps < STEPS and mean_return < score:
        started = time.perf_counter()
        model.learn(STEPS_BETWEEN_SCORES, reset_num_timesteps=False)
        seconds += time.perf_counter() - started
        steps = model.num_timesteps
        mean_return = float(np.mean(evaluate_policy(model, fresh, EPISODES)[0]))
    print(json.dumps({"seconds": seconds, "steps": steps, "mean_return": mean_return}))


if __name__ == "__main__":
    main(int(sys.argv[1]), float(sys.argv[2]))
