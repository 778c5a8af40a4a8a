"""The other side of the ONNX checks.

`make FOLDER` exports networks of Stable-Baselines3 and RLlib for the pendulum example: three inputs
and one continuous action. Their weights are random, and large enough to saturate.

`run MODEL` gives onnxruntime's outputs for the observations in a JSON list on standard input.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime


def run(model: str) -> None:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    given = {it.name: np.zeros(1, np.float32) for it in session.get_inputs()}
    rows = [np.array([row], np.float32) for row in json.load(sys.stdin)]
    print(
        json.dumps([session.run(["output"], given | {"obs": row})[0][0].tolist() for row in rows])
    )


def make(folder: Path) -> None:
    import gymnasium as gym
    import torch
    from godot_rl.wrappers.onnx.stable_baselines_export import export_model_as_onnx
    from ray.rllib.algorithms.ppo import PPOConfig, PPOTorchPolicy
    from stable_baselines3 import PPO, SAC

    def scramble(network: torch.nn.Module) -> None:
        for parameter in network.parameters():
            torch.nn.init.normal_(parameter, std=parameter.shape[-1] ** -0.5)

    torch.manual_seed(1)
    plain = gym.wrappers.RescaleAction(gym.make("Pendulum-v1"), -1.0, 1.0)
    space = gym.spaces.Dict(obs=plain.observation_space)
    keyed = gym.wrappers.TransformObservation(plain, lambda seen: {"obs": seen}, space)
    uneven = {"net_arch": [128, 32, 64], "activation_fn": torch.nn.ReLU}
    for name, model in {
        "sb3_ppo": PPO("MultiInputPolicy", keyed),
        "sb3_ppo_uneven": PPO("MultiInputPolicy", keyed, policy_kwargs=uneven),
        "sb3_sac": SAC("MlpPolicy", plain, buffer_size=1),
    }.items():
        scramble(model.policy.actor if name == "sb3_sac" else model.policy.mlp_extractor)
        export_model_as_onnx(model, str(folder / f"{name}.onnx"), name == "sb3_sac")

    # The stack that godot-rl's RLlib example uses.
    config = PPOConfig().api_stack(
        enable_rl_module_and_learner=False, enable_env_runner_and_connector_v2=False
    )
    policy = PPOTorchPolicy(plain.observation_space, plain.action_space, config.to_dict())
    scramble(policy.model)
    policy.export_model(str(folder / "rllib"), onnx=12)
    (folder / "rllib" / "model.onnx").rename(folder / "rllib_ppo.onnx")


if __name__ == "__main__":
    if sys.argv[1] == "make":
        make(Path(sys.argv[2]))
    else:
        run(sys.argv[2])
