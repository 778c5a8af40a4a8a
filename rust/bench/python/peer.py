"""Godot RL Agents on an exported game, tuned: a fixed frame rate, one torch thread, large batches.

Ends with one line of JSON.
"""

import argparse
import json
import socket
import time
from collections import deque

import torch
from godot_rl.wrappers.onnx.stable_baselines_export import export_model_as_onnx
from godot_rl.wrappers.stable_baselines_wrapper import StableBaselinesGodotEnv
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback

WINDOW = 8192
ROLLOUT = 2048


class Stopwatch(BaseCallback):  # type: ignore[misc]
    """Stops once the last WINDOW decisions have earned the target each."""

    def __init__(self, target: float) -> None:
        super().__init__()
        self.target, self.started = target, time.perf_counter()
        self.rewards: deque[float] = deque(maxlen=WINDOW)
        self.is_reached = False

    def _on_step(self) -> bool:
        self.rewards.extend(self.locals["rewards"].tolist())
        if self.num_timesteps % ROLLOUT == 0 and len(self.rewards) == WINDOW:
            self.is_reached = sum(self.rewards) / WINDOW >= self.target
        return not self.is_reached


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--target", type=float, default=float("inf"))
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--serve", action="store_true", help="the game has RLAgents, and no Sync")
    parser.add_argument("--onnx", help="where to export the policy")
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    options: dict[str, object] = {"knack": "serve"} if arguments.serve else {"speedup": 8}
    env = StableBaselinesGodotEnv(
        arguments.game,
        n_parallel=arguments.processes,
        seed=arguments.seed,
        port=free_port(),
        framerate=60,
        **options,
    )
    # The wrapper cannot be seeded through PPO.
    torch.manual_seed(arguments.seed)
    steps_each = ROLLOUT // env.num_envs
    model = PPO("MultiInputPolicy", env, n_steps=steps_each, batch_size=256, ent_coef=0.0001)
    stopwatch = Stopwatch(arguments.target)
    model.learn(arguments.steps, callback=stopwatch)
    seconds = time.perf_counter() - stopwatch.started
    env.close()
    if arguments.onnx:
        export_model_as_onnx(model, arguments.onnx)
    print(
        json.dumps(
            {"seconds": seconds, "steps": model.num_timesteps, "reached": stopwatch.is_reached}
        )
    )


if __name__ == "__main__":
    main()
