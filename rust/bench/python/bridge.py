"""Plays copies of a Gymnasium task for scenes/gymnasium.gd, with a line of JSON each way.

Arguments: TASK COPIES SEED. A request maps the index of a copy to its action, or to null for a
reset. The answer maps the same indices to what followed.
"""

import json
import sys
from typing import Any

import gymnasium
import numpy


def seen(observation: Any) -> dict[str, list[float]]:
    parts = observation if isinstance(observation, dict) else {"observation": observation}
    return {name: part.round(6).tolist() for name, part in parts.items()}


def play(copy: Any, action: list[float] | None) -> dict[str, Any]:
    if action is None:
        return seen(copy.reset()[0])
    observation, reward, is_over, _, _ = copy.step(numpy.array(action, dtype=numpy.float32))
    return {**seen(observation), "reward": float(reward), "is_over": bool(is_over)}


def main() -> None:
    task, count, seed = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    # What the packages print must not get among the answers.
    answers, sys.stdout = sys.stdout, sys.stderr
    if task.startswith("Fetch"):
        import gymnasium_robotics

        gymnasium.register_envs(gymnasium_robotics)
    # The agents keep the time limit.
    copies = [gymnasium.make(task).unwrapped for _ in range(count)]
    for index, copy in enumerate(copies):
        copy.reset(seed=seed + index)
    shape = {
        "actions": copies[0].action_space.shape[0],
        "episode_steps": gymnasium.spec(task).max_episode_steps,
        "first": play(copies[0], None),
    }
    print(json.dumps(shape), file=answers, flush=True)
    for line in sys.stdin:
        results = {index: play(copies[int(index)], it) for index, it in json.loads(line).items()}
        print(json.dumps(results), file=answers, flush=True)


if __name__ == "__main__":
    main()
