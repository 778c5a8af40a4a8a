"""Godot RL Agents on an exported game, tuned: a fixed frame rate, one torch thread, large batches
and scaled inputs.

It trains, exports its policy, and prints a line of JSON. With --staged it does that for each line of
its input, which gives the steps to train up to.
"""

import argparse
import json
import socket
import sys
import time

import torch
from godot_rl.wrappers.stable_baselines_wrapper import StableBaselinesGodotEnv
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecNormalize

ROLLOUT = 2048


class Exported(torch.nn.Module):  # type: ignore[misc]
    """The policy together with the scaling of its inputs."""

    def __init__(self, model: PPO, env: VecNormalize) -> None:
        super().__init__()
        moments = env.obs_rms["obs"]
        self.mean = torch.tensor(moments.mean, dtype=torch.float32)
        self.std = torch.tensor((moments.var + env.epsilon) ** 0.5, dtype=torch.float32)
        self.clip = env.clip_obs
        self.layers = torch.nn.Sequential(
            model.policy.mlp_extractor.policy_net, model.policy.action_net
        )

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        return self.layers(((obs - self.mean) / self.std).clamp(-self.clip, self.clip))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game")
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--onnx", required=True, help="where to export the policy")
    parser.add_argument("--staged", action="store_true")
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--serve", action="store_true", help="the game has RLAgents, and no Sync")
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    options: dict[str, object] = {"knack": "serve"} if arguments.serve else {"speedup": 8}
    game = StableBaselinesGodotEnv(
        arguments.game,
        n_parallel=arguments.processes,
        seed=arguments.seed,
        port=free_port(),
        framerate=60,
        **options,
    )
    # VecNormalize asks for this, which the wrapper does not have.
    game.render_mode, game.get_attr = None, lambda *_: [None] * game.num_envs
    env = VecNormalize(game)
    # The wrapper cannot be seeded through PPO.
    torch.manual_seed(arguments.seed)
    steps_each = ROLLOUT // env.num_envs
    model = PPO("MultiInputPolicy", env, n_steps=steps_each, batch_size=256, ent_coef=0.0001)
    seconds = 0.0
    for due in map(int, sys.stdin) if arguments.staged else [arguments.steps]:
        started = time.perf_counter()
        model.learn(min(due, arguments.steps) - model.num_timesteps, reset_num_timesteps=False)
        seconds += time.perf_counter() - started
        exported = Exported(model, env)
        row = torch.zeros(1, len(exported.mean))
        torch.onnx.export(exported, (row,), arguments.onnx, input_names=["obs"], opset_version=17)
        print(json.dumps({"seconds": seconds, "steps": model.num_timesteps}), flush=True)
    env.close()


if __name__ == "__main__":
    main()
