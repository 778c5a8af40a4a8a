"""Trains an exported Knack game with RLlib's PPO on a Ray cluster, and writes a .knack policy.

Each env runner starts the game on its own machine, so the game must be at the same path on all of
them. The two talk over loopback. The scene's learning agents must share one behavior.
"""

import argparse
import json
import os
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import ray
import torch
from gymnasium.wrappers.vector import DictInfoToList
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.env.single_agent_env_runner import SingleAgentEnvRunner

Json = dict[str, Any]
Array = Any
SECONDS_TO_START = 120
STEPS_FOR_SCALING = 5000
INPUT_CLIP = 10.0


def command(game: str, *arguments: str) -> list[str]:
    return [game, "--headless", "--fixed-fps", "60", "--", "--knack", *arguments]


class Game(gym.vector.VectorEnv):  # type: ignore[misc]
    """One process of the game, with an environment for each agent.

    Knack leaves an agent idle for the step after its final observation, as Gymnasium expects.
    """

    def __init__(self, game: str, seed: int, mean: Array = 0.0, std: Array = 0.0) -> None:
        self.mean, self.std = mean, std
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = str(server.getsockname()[1])
            self.process = subprocess.Popen(
                command(game, "serve", "--port", port, "--seed", str(seed))
            )
            self.stream = self.accept(server).makefile("rwb")
        self.send({"type": "handshake", "major_version": "0", "minor_version": "7"})
        about = self.ask({"type": "env_info"})
        if len(set(about["agent_policy_names"])) > 1:
            raise ValueError(f"the scene has several behaviors: {set(about['agent_policy_names'])}")

        self.num_envs: int = about["n_agents"]
        self.actions: Json = about["action_space"][0]
        parts = [
            gym.spaces.Discrete(part["size"])
            if part["action_type"] == "discrete"
            else gym.spaces.Box(-1.0, 1.0, (part["size"],))
            for part in self.actions.values()
        ]
        size = about["observation_space"][0]["obs"]["size"]
        self.single_action_space = parts[0] if len(parts) == 1 else gym.spaces.Tuple(parts)
        self.single_observation_space = gym.spaces.Box(-INPUT_CLIP, INPUT_CLIP, tuple(size))
        batched = gym.vector.utils.batch_space
        self.action_space = batched(self.single_action_space, self.num_envs)
        self.observation_space = batched(self.single_observation_space, self.num_envs)

    def accept(self, server: socket.socket) -> socket.socket:
        server.settimeout(1)
        for _ in range(SECONDS_TO_START):
            try:
                connection = server.accept()[0]
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                return connection
            except TimeoutError:
                if self.process.poll() is not None:
                    break
        self.process.kill()
        raise ConnectionError("the game did not connect; see its output above")

    def send(self, request: Json) -> None:
        body = json.dumps(request).encode()
        self.stream.write(len(body).to_bytes(4, "little") + body)
        self.stream.flush()

    def ask(self, request: Json) -> Json:
        self.send(request)
        body = self.stream.read(int.from_bytes(self.stream.read(4), "little"))
        if not body:
            raise ConnectionError("the game has ended; see its output above")
        reply: Json = json.loads(body)
        return reply

    def observations(self, reply: Json) -> Array:
        seen = np.array([agent["obs"] for agent in reply["obs"]], np.float32)
        return (
            np.clip((seen - self.mean) / self.std, -INPUT_CLIP, INPUT_CLIP)
            if np.any(self.std)
            else seen
        )

    def reset(self, *, seed: object = None, options: object = None) -> tuple[Array, Json]:
        return self.observations(self.ask({"type": "reset"})), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Json]:
        def named(action: Array) -> Json:
            parts = [action] if len(self.actions) == 1 else action
            return {name: np.asarray(part).tolist() for name, part in zip(self.actions, parts)}

        reply = self.ask({"type": "action", "action": [named(action) for action in actions]})
        terminated, truncated = (
            np.array([info.get(end, False) for info in reply["info"]])
            for end in ("terminated", "truncated")
        )
        return self.observations(reply), np.array(reply["reward"]), terminated, truncated, {}

    def close_extras(self, **_: object) -> None:
        if self.process.poll() is None:
            self.send({"type": "close"})
            self.process.wait()


class GameRunner(SingleAgentEnvRunner):  # type: ignore[misc]
    """RLlib would make one environment at a time, and a game holds many."""

    def make_env(self) -> None:
        options = self.config.env_config
        seed = options["seed"] * 1000 + self.worker_index
        self.env = DictInfoToList(Game(options["game"], seed, options["mean"], options["std"]))
        self.num_envs = self.env.num_envs
        self._needs_initial_reset = True


class Exported(torch.nn.Module):  # type: ignore[misc]
    """The policy together with the scaling of its inputs."""

    def __init__(self, policy: torch.nn.Module, mean: Array, std: Array) -> None:
        super().__init__()
        self.policy, self.mean, self.std = policy, torch.tensor(mean), torch.tensor(std)

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        scaled = ((obs - self.mean) / self.std).clamp(-INPUT_CLIP, INPUT_CLIP)
        return self.policy.forward_inference({"obs": scaled})["action_dist_inputs"]


def measure_inputs(game: Game, seed: int) -> tuple[Array, Array]:
    """Agents observe in the game's own units, so random play finds their scale."""
    game.single_action_space.seed(seed)
    seen = [game.reset()[0]]
    while len(seen) * game.num_envs < STEPS_FOR_SCALING:
        seen.append(game.step([game.single_action_space.sample() for _ in range(game.num_envs)])[0])
    rows = np.concatenate(seen)
    std = rows.std(axis=0)
    return rows.mean(axis=0), np.where(std > 1e-6, std, 1.0).astype(np.float32)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", type=Path, help="the exported game; its main scene is trained")
    parser.add_argument("--output", type=Path, required=True, help="the new .knack file")
    parser.add_argument(
        "--address", help="a Ray cluster to join, such as auto [default: a new one]"
    )
    parser.add_argument("--runners", type=int, default=2, help="copies of the game")
    parser.add_argument("--steps", type=int, default=500_000, help="decisions, over all runners")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not arguments.game.is_file():
        parser.error(f"there is no game at {arguments.game}")
    output = arguments.output
    if output.exists() or output.suffix != ".knack" or not output.parent.is_dir():
        parser.error("--output must be a new .knack file in a folder that exists")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    path = str(arguments.game.resolve())
    game = Game(path, arguments.seed)
    mean, std = measure_inputs(game, arguments.seed)
    game.close()

    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    alone = {"num_cpus": arguments.runners + 1, "include_dashboard": False, "address": "local"}
    ray.init(**({"address": arguments.address} if arguments.address else alone))
    algorithm = (
        PPOConfig()
        .environment(
            "knack",
            env_config={"game": path, "seed": arguments.seed, "mean": mean, "std": std},
        )
        .env_runners(
            env_runner_cls=GameRunner,
            num_env_runners=arguments.runners,
            num_envs_per_env_runner=game.num_envs,
        )
        .rl_module(model_config=DefaultModelConfig(fcnet_hiddens=[64, 64], vf_share_layers=False))
        .training(
            train_batch_size_per_learner=max(4096, 64 * game.num_envs * arguments.runners),
            minibatch_size=256,
            num_epochs=8,
            lr=1e-3,
            lambda_=0.95,
            clip_param=0.2,
            vf_clip_param=float("inf"),
        )
        .debugging(seed=arguments.seed)
        .build_algo()
    )
    steps = 0
    while steps < arguments.steps:
        result = algorithm.train()
        steps = int(result["num_env_steps_sampled_lifetime"])
        print(
            f"{steps} steps, return {result['env_runners'].get('episode_return_mean')}", flush=True
        )

    # Beside the policy, so that a failed import loses nothing.
    folder = arguments.output.resolve().parent
    handle, model = tempfile.mkstemp(".onnx", f"{arguments.output.stem}-", folder)
    os.close(handle)
    exported, example = Exported(algorithm.get_module(), mean, std), torch.tensor(mean)[None]
    torch.onnx.export(exported, (example,), model, input_names=["obs"], output_names=["output"])
    algorithm.stop()
    ray.shutdown()
    output = str(arguments.output.resolve())
    subprocess.run(command(path, "import", "--onnx", model, "--output", output), check=True)
    os.remove(model)


if __name__ == "__main__":
    main()
