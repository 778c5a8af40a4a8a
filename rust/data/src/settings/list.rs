//! Every setting, defined once for the inspector, TOML files, `--set` and the F1 help.

/// Hands the list of settings to the macro `$consumer`.
#[macro_export]
macro_rules! with_settings {
    ($consumer:ident) => {
        $consumer! {
            #[export_group(name = "Run")]
            /// Training stops after this many decisions, counted over all agents. With 0, it never
            /// stops. If there are several behaviors, the largest value counts. With rivals, the
            /// default is higher.
            steps: u64 = 500_000, int(0, 1_000_000_000_000);
            /// Training stops once the policy reaches this mean return, when it plays as it would
            /// in a game. `inf` turns this off.
            target_return: f64 = f64::INFINITY, float(f64::NEG_INFINITY, f64::INFINITY);
            /// Training stops once the policy succeeds in this share of its episodes, when it plays
            /// as it would in a game. 0 turns this off.
            target_success_rate: f64 = 0.0, float(0.0, 1.0);
            /// The largest number of episodes in one evaluation. The score in training is also the
            /// mean over this many recent episodes.
            score_window: usize = 100, int(1, 100_000);
            /// The shortest time between two saves, in seconds. With 0, Knack saves after every
            /// update.
            autosave_seconds: f64 = 10.0, float(0.0, 86_400.0);
            /// With 0, the game waits for each update. With 1, it collects the next rollout during
            /// the update, using the previous policy. Off-policy algorithms always use 1, and live
            /// training never waits.
            policy_lag: usize = 1, int(0, 1);
            /// The number of threads for each learner. With 0, a learner uses a second thread
            /// whenever a core is free. The results are the same with any number.
            learner_threads: usize = 0, int(0, 2);
            /// The number of physics ticks in each frame of headless training. 0 means one, as in
            /// the game. More ticks are faster, but they change everything that runs once per
            /// frame, such as `_process()`, timers and tweens.
            ticks_per_frame: usize = 0, int(0, 64);

            #[export_group(name = "Play")]
            /// How much of the random noise from training the policy keeps when it plays, from 0 to
            /// 1. Below 0, training tries several levels, and the policy plays with the level that
            /// is stored in its file.
            action_noise: f64 = -1.0, float(-1.0, 1.0);
            /// Turning this on is the same as an `action_noise` of 1. It has no effect if
            /// `action_noise` is set.
            sample_actions: bool = false, flag();

            #[export_group(name = "Learning")]
            /// `auto` chooses PPO. With a `HerGoalEnv` it chooses SAC, or DQN if every action is
            /// discrete. All but PPO are off-policy: they need fewer steps, but more time for each
            /// step. `ddpg` is TD3 with one critic, no actor delay and no target noise.
            algorithm: Algorithm = Algorithm::Auto, choice(&["auto", "ppo", "sac", "td3", "ddpg", "dqn"]);
            /// The step size of the Adam optimiser. Lower it if the return rises and then
            /// collapses. PPO's default is higher with a window of rollouts, and lower with a list, a
            /// grid or a camera.
            learning_rate: f64 = 1e-3, float(0.0, 1.0);
            /// The discount factor: how much a reward is worth when it comes one decision later.
            /// The agent looks about 1 / (1 - gamma) decisions ahead. 0 chooses 0.99, or 0.95 with
            /// goals.
            gamma: f64 = 0.0, float(0.0, 1.0);
            /// The number of decisions in each gradient step. In a PPO run whose rollout grows (see
            /// `rollout_steps`), a minibatch is at most a quarter of the rollout.
            minibatch_size: usize = 256, int(1, 1_000_000);
            /// Gives a bonus reward for reaching unfamiliar observations. The value is the standard
            /// deviation of that bonus per step. The bonus fades to zero over `steps`. Try a
            /// fiftieth of the reward for success.
            curiosity_weight: f64 = 0.0, float(0.0, 10_000.0);
            /// Makes the character move smoothly, by charging for each change of its action. Try 1,
            /// and more if it still twitches. Above 0, the policy also sees its previous action.
            smoothness: f64 = 0.0, float(0.0, 1000.0);
            /// Whether `get_curriculum_difficulty()` starts at 0 and rises to 1 as the agent succeeds.
            curriculum: bool = false, flag();
            /// The share of recent episodes that must succeed for the difficulty to rise.
            curriculum_success_rate: f64 = 0.5, float(0.0, 1.0);
            /// How much the difficulty rises each time that enough episodes succeed.
            curriculum_step: f64 = 0.1, float(0.001, 1.0);

            #[export_group(name = "Network")]
            /// Whether the policy remembers what it has seen earlier in the episode. Turn it on if
            /// the agent must act on something that it no longer sees. It needs PPO.
            memory: bool = false, flag();
            /// How many of its latest observations the policy sees at once.
            observation_stack: usize = 1, int(1, MAX_STACK as i64);
            /// Whether the policy sees its own previous action.
            previous_action: bool = false, flag();
            /// The number of units in each hidden layer, and in the memory. 0 chooses 64, or 128 with goals.
            hidden_size: usize = 0, int(0, MAX_HIDDEN_SIZE as i64);
            /// The number of hidden layers.
            hidden_layers: usize = 2, int(1, MAX_HIDDEN_LAYERS as i64);
            /// The activation function after each hidden layer. `auto` chooses tanh for PPO, and
            /// ReLU for the other algorithms.
            activation: ActivationChoice = ActivationChoice::Auto, choice(&["auto", "tanh", "relu"]);
            /// The code that runs the networks. `fused` is the fast one. `ndarray` is a slower
            /// reference, which runs the same learner on the standard operations of the burn
            /// library.
            backend: Backend = Backend::Fused, choice(&["fused", "ndarray"]);

            #[export_group(name = "PPO")]
            /// Whether the learning rate falls linearly to zero over `steps`.
            anneal_learning_rate: bool = true, flag();
            /// How PPO estimates whether an action was good. `gae` uses a critic. `grpo` needs no
            /// critic: it plays `group_size` episodes from the same start, and favours those with a
            /// higher return.
            advantages: Advantages = Advantages::Gae, choice(&["gae", "grpo"]);
            /// The number of episodes that `grpo` plays from each start.
            group_size: usize = 8, int(2, 1024);
            /// How much `gae` relies on the real rewards (at 1) rather than on the critic's
            /// predictions (at 0). With a window of rollouts, teams, `memory`, a list, a grid or a
            /// camera, the default is lower.
            gae_lambda: f64 = 0.95, float(0.0, 1.0);
            /// The number of decisions that are collected for each update, over all agents. 0
            /// chooses 2,048. With 0, a `gae` run from scratch with no `memory` starts at 256 and
            /// reaches 2,048 after about 130,000 steps, because early learning needs less data.
            /// Both sizes then grow with the root of the number of workers.
            rollout_steps: usize = 0, int(0, 1_000_000);
            /// How many of the latest rollouts an update learns from together, at most `epochs`. 0
            /// chooses 10 where the rollout grows and the rewards stay the same, and otherwise 1. It
            /// has no effect with `memory` or `grpo`.
            rollout_window: usize = 0, int(0, 100);
            /// How many times PPO goes through each rollout. In a window of rollouts, these passes
            /// are spread over several updates.
            epochs: usize = 10, int(1, 100_000);
            /// How far one update may change the probability of an action, as a share of that
            /// probability. With a window of rollouts, the default is lower.
            clip_range: f64 = 0.2, float(0.001, 10.0);
            /// The policy's learning rate is lowered while an update moves it further than this, in
            /// nats of KL divergence. 0 turns this off. With a window of rollouts, it is on by default.
            target_kl: f64 = 0.0, float(0.0, 100.0);
            /// Rewards the policy for staying random. The bonus is highest when the actions are
            /// spread evenly. Raise it if the agent stops exploring too early. With a window of
            /// rollouts, the default is higher.
            entropy_bonus: f64 = 0.0, float(0.0, 10.0);
            /// Is added to `entropy_bonus`, divided by the root of the episodes' length. The longer an
            /// episode is, the less one decision tells of its result. With teams, the default is higher.
            episode_entropy_bonus: f64 = 0.0, float(0.0, 10.0);
            /// How many earlier rollouts the critic keeps, to learn from again. It helps where rewards
            /// are rare, and has no effect with `memory`. With teams, the default is higher.
            critic_replay: usize = 0, int(0, 10_000);
            /// The gradient of each network is scaled down to at most this length.
            max_gradient_norm: f64 = 0.5, float(0.001, 1_000_000.0);

            #[export_group(name = "Off-Policy")]
            /// The number of gradient steps for each decision. It does not depend on the number of
            /// agents or the machine's speed. 0 chooses 1, or 0.25 with goals.
            updates_per_step: f64 = 0.0, float(0.0, 1000.0);
            /// How many gradient steps the critics take for each gradient step of the policy. 0
            /// chooses 2, or 1 for `ddpg`.
            actor_delay: u64 = 0, int(0, 100);
            /// The number of decisions that are collected before they are sent to the learner.
            chunk_steps: usize = 64, int(1, 100_000);
            /// The number of decisions that are taken at random before learning starts.
            warmup_steps: u64 = 1000, int(0, 1_000_000_000);
            /// The size of the replay buffer: how many of the latest transitions are kept to learn
            /// from.
            replay_size: usize = 1_000_000, int(1, 1_000_000_000_000);
            /// Whether checkpoints include the replay buffer. Without it, a resumed run collects
            /// `warmup_steps` new transitions before it learns again. A run that stops within
            /// `warmup_steps` of its start or resume always saves the buffer.
            save_replay: bool = false, flag();
            /// How far the target networks move towards the trained networks at each gradient step.
            tau: f64 = 0.005, float(0.000_001, 1.0);
            /// The share of decisions taken at random after the warm-up.
            random_action_rate: f64 = 0.1, float(0.0, 1.0);
            /// The standard deviation of the noise that TD3 and DDPG add to actions, before the
            /// actions are squashed into their range. SAC learns its own noise.
            exploration_noise: f64 = 0.2, float(0.001, 10.0);
            /// The share of each minibatch that comes from `train --demonstrations`.
            demonstration_share: f64 = 0.125, float(0.0, 0.9);
            /// How strongly the policy is pulled towards a demonstrated action, when the critic
            /// rates that action above the policy's own.
            demonstration_weight: f64 = 1.0, float(0.0, 10_000.0);

            #[export_group(name = "Goals")]
            /// Which reached state becomes a hindsight goal. `future` takes a later state of the
            /// same episode, `final` its last state, and `episode` any of its states. `random`
            /// takes any state in the replay buffer.
            goal_strategy: Strategy = Strategy::Future, choice(&["future", "final", "episode", "random"]);
            /// The number of hindsight goals for each real goal. 0 turns hindsight off.
            hindsight_goals: usize = 4, int(0, 64);
            /// The share of hindsight goals that are replaced by the real goal of another episode.
            /// It has no effect if a script decides when a goal is reached.
            borrowed_goal_share: f64 = 0.4, float(0.0, 1.0);

            #[export_group(name = "Teams")]
            /// The share of training matches in which the rival is a past self, or an opponent that
            /// a `KnackTeam` gives. In the others, both sides learn.
            pool_share: f64 = 0.5, float(0.0, 1.0);
            /// Whether PPO's critic also sees what an agent's teammates see. The policy never does.
            team_critic: bool = true, flag();

            #[export_group(name = "Reward Channels")]
            /// The weight of outcome channels. It also applies to every channel that no node
            /// describes.
            outcome_weight: f64 = 1.0, float(0.0, 10_000.0);
            /// The weight of rules and other path channels. With `scale_path`, a typical episode
            /// that breaks a rule loses this share of the outcome reward.
            path_weight: f64 = 0.5, float(0.0, 10_000.0);
            /// Whether path channels are scaled to the size of the outcome reward, so that their
            /// own units do not matter. They then also count for less while few episodes get the
            /// outcome reward.
            scale_path: bool = true, flag();
            /// The weight of subgoals, approaches and other progress channels.
            progress_weight: f64 = 1.0, float(0.0, 10_000.0);

            #[export_group(name = "Preferences")]
            /// The total number of labels that `tune` wants, including those that are already in
            /// the library.
            labels: usize = 50, int(1, 1_000_000);
            /// The number of labels that `tune` wants before it trains the first reward model.
            first_round_labels: usize = 10, int(1, 10_000);
            /// The number of labels that `tune` asks for in each later round.
            round_labels: usize = 10, int(1, 10_000);
            /// Which pairs `tune` asks about. `disagreement` chooses the pairs whose answer the
            /// reward model is least able to foresee. `uniform` chooses pairs at random.
            pair_selection: PairSelection = PairSelection::Disagreement, choice(&["disagreement", "uniform"]);
            /// The number of networks in the reward model. Each has its own seed, and leaves out a
            /// tenth of the labels.
            ensemble_size: usize = 3, int(2, MAX_ENSEMBLE_SIZE as i64);
            /// How the scores of the reward model's networks become one reward. `mean` takes their
            /// mean, and `minimum` the lowest. `cautious` takes the mean minus `spread_penalty`
            /// times their standard deviation.
            ensemble_reward: EnsembleReward = EnsembleReward::Mean, choice(&["mean", "minimum", "cautious"]);
            /// How much the reward is lowered where the reward model's networks disagree, if
            /// `ensemble_reward` is `cautious`.
            spread_penalty: f64 = 1.0, float(0.0, 100.0);
            /// The standard deviation of the learned reward, as a multiple of the task reward's
            /// mean size per decision. With `protect_task`, this is the most that it may reach.
            /// `tune` uses 15 unless you change this.
            learned_reward_weight: f64 = 5.0, float(0.0, 10_000.0);
            /// How much of its task a policy may lose to a taste: a share of its success rate, or
            /// with no success, a share of its return's lead over idling.
            task_tolerance: f64 = 0.05, float(0.001, 1.0);
            /// Whether the task is kept within `task_tolerance`. Training then lowers the learned
            /// reward as needed, and `tune` and `dpo` test their result on the task.
            protect_task: bool = true, flag();
            /// Whether the learned reward is left out while chance could explain the labels.
            doubt_weak_model: bool = true, flag();
            /// The weight of the scene's own rewards. With 0, the agent learns from labels alone.
            task_reward_weight: f64 = 1.0, float(0.0, 10_000.0);
            /// How far the policy may move from the one that it started from, in nats of KL
            /// divergence per decision. 0 turns this limit off. `tune` uses 0 unless you change this.
            kl_budget: f64 = 5.0, float(0.0, 1000.0);
            /// When starting from a policy, only the critic learns for this many steps.
            critic_warmup_steps: u64 = 8192, int(0, 1_000_000_000);
            /// The number of steps between two snapshots of the policy. In `tune`, each snapshot also
            /// gives you a checkpoint to roll back to, and clips to look at.
            snapshot_steps: u64 = 50_000, int(1, 1_000_000_000_000);
            /// Whether training stops at the first sign that the policy games the reward model.
            stop_on_gaming: bool = false, flag();

            #[export_group(name = "Imitation")]
            /// The number of gradient steps that `clone` takes.
            clone_updates: usize = 1500, int(1, 100_000_000);
            /// The number of gradient steps that `dpo` takes.
            dpo_updates: usize = 400, int(1, 100_000_000);
            /// DPO's beta, applied to log-probabilities that are summed over a clip. The lower it
            /// is, the further the policy must move to agree with a label.
            dpo_beta: f64 = 0.01, float(0.000_1, 100.0);
            /// How strongly `dpo` also clones the winning clips, which keeps them from becoming
            /// less likely. Above 0, the policy is not given its previous action as a new input,
            /// just as in `clone`.
            dpo_cloning_weight: f64 = 0.0, float(0.0, 100.0);
            /// The noise that `dpo --demonstrations` adds to the losing copy of each clip. For
            /// continuous actions, it is a standard deviation before they are squashed into their
            /// range. For discrete actions, it is the chance of a random choice.
            dpo_noise: f64 = 0.5, float(0.001, 1.0);
        }
    };
}
