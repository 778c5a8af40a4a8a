//! Every setting, defined once for the inspector, TOML files, `--set` and the F1 help.

/// Hands the list of settings to the macro `$consumer`.
#[macro_export]
macro_rules! with_settings {
    ($consumer:ident) => {
        $consumer! {
            #[export_group(name = "Run")]
            /// Training stops after this many decisions, over all agents; 0 never stops. With
            /// several behaviours the largest value counts.
            steps: u64 = 500_000, int(0, 1_000_000_000_000);
            /// Training stops once the policy, played as a game plays it, earns this mean return;
            /// `inf` turns it off.
            target_return: f64 = f64::INFINITY, float(f64::NEG_INFINITY, f64::INFINITY);
            /// Training stops once the policy, played as a game plays it, succeeds in this share
            /// of its episodes; 0 turns it off.
            target_success_rate: f64 = 0.0, float(0.0, 1.0);
            /// The most episodes in one evaluation, and how many recent episodes make the score in
            /// training.
            score_window: usize = 100, int(1, 100_000);
            /// The least time between two saves; 0 saves after every update.
            autosave_seconds: f64 = 10.0, float(0.0, 86_400.0);
            /// 0: the game waits for each update. 1: it gathers the next rollout meanwhile, with
            /// the policy before. The off-policy learners always use 1, and live training never
            /// waits.
            policy_lag: usize = 1, int(0, 1);
            /// Threads for each learner; 0 takes a second one whenever a core is free. The results
            /// are the same with any number.
            learner_threads: usize = 0, int(0, 2);
            /// Physics ticks in each frame of headless training; 0 is one, as in the game. More is
            /// faster, but changes all that goes by frames, such as `_process()`, timers and tweens.
            ticks_per_frame: usize = 0, int(0, 64);

            #[export_group(name = "Play")]
            /// How much of training's noise a policy plays with, from 0 to 1. Below 0, training
            /// tries several levels, and the policy plays with the one that its file holds.
            action_noise: f64 = -1.0, float(-1.0, 1.0);
            /// The same as an `action_noise` of 1, unless that is set.
            sample_actions: bool = false, flag();

            #[export_group(name = "Learning")]
            /// `auto` is PPO; with a `HerGoalEnv` it is SAC, or DQN if every action is discrete.
            /// All but PPO are off-policy: they need fewer steps, and more time for each. `ddpg`
            /// is TD3 with one critic, no delay and no target noise.
            algorithm: Algorithm = Algorithm::Auto, choice(&["auto", "ppo", "sac", "td3", "ddpg", "dqn"]);
            /// The size of Adam's steps. Lower it if the return rises and then collapses.
            learning_rate: f64 = 1e-3, float(0.0, 1.0);
            /// What a reward is worth when it comes one decision later. The agent looks about
            /// 1 / (1 - gamma) decisions ahead. 0 chooses 0.99, or 0.95 with goals.
            gamma: f64 = 0.0, float(0.0, 1.0);
            /// Decisions in each gradient step. While PPO's rollout grows, at most a quarter of it.
            minibatch_size: usize = 256, int(1, 1_000_000);
            /// Pays for reaching unfamiliar observations: the spread of that bonus at each step,
            /// which fades to zero over `steps`. Try a fiftieth of the reward for success.
            curiosity_weight: f64 = 0.0, float(0.0, 10_000.0);
            /// Whether `get_curriculum_difficulty()` starts at 0 and rises to 1 as the agent succeeds.
            curriculum: bool = false, flag();
            /// The share of recent episodes that must succeed for the difficulty to rise.
            curriculum_success_rate: f64 = 0.5, float(0.0, 1.0);
            /// How much it rises then.
            curriculum_step: f64 = 0.1, float(0.001, 1.0);

            #[export_group(name = "Network")]
            /// How many of its latest observations the policy sees, as a short memory.
            observation_stack: usize = 1, int(1, MAX_STACK as i64);
            /// Whether the policy sees its own previous action.
            previous_action: bool = false, flag();
            /// Units in each hidden layer; 0 chooses 64, or 128 with goals.
            hidden_size: usize = 0, int(0, MAX_HIDDEN_SIZE as i64);
            /// The number of hidden layers.
            hidden_layers: usize = 2, int(1, MAX_HIDDEN_LAYERS as i64);
            /// The function after each hidden layer; `auto` is tanh for PPO, and otherwise ReLU.
            activation: ActivationChoice = ActivationChoice::Auto, choice(&["auto", "tanh", "relu"]);
            /// `fused` is the fast path. `ndarray` runs the same learner on burn's stock
            /// operations, as a slower reference.
            backend: Backend = Backend::Fused, choice(&["fused", "ndarray"]);

            #[export_group(name = "PPO")]
            /// Whether the learning rate falls in a line to zero over `steps`.
            anneal_learning_rate: bool = true, flag();
            /// `gae` judges an action by a critic. `grpo` needs none: it plays `group_size` attempts
            /// from the same start, and favours those that earned more.
            advantages: Advantages = Advantages::Gae, choice(&["gae", "grpo"]);
            /// With `grpo`, the attempts from each start.
            group_size: usize = 8, int(2, 1024);
            /// How far advantages rest on real rewards (1) rather than on the critic (0).
            gae_lambda: f64 = 0.95, float(0.0, 1.0);
            /// Decisions gathered for each update, whatever the number of agents. 0 chooses 2,048,
            /// but from nothing it starts at 512 and grows, since early lessons are plain.
            rollout_steps: usize = 0, int(0, 1_000_000);
            /// Passes over each rollout.
            epochs: usize = 10, int(1, 100_000);
            /// How far one update may change the probability of an action, as a share of it.
            clip_range: f64 = 0.2, float(0.001, 10.0);
            /// Pays the policy for staying random. Raise it if the agent settles too early.
            /// It is highest for evenly spread actions.
            entropy_bonus: f64 = 0.0, float(0.0, 10.0);
            /// The gradient of each network is scaled down to at most this length.
            max_gradient_norm: f64 = 0.5, float(0.001, 1_000_000.0);

            #[export_group(name = "Off-Policy")]
            /// Gradient steps for each decision, whatever the number of agents or the machine's
            /// speed; 0 chooses 1, or 0.25 with goals.
            updates_per_step: f64 = 0.0, float(0.0, 1000.0);
            /// The critics' gradient steps for each of the actor's; 0 chooses 2, or 1 for `ddpg`.
            actor_delay: u64 = 0, int(0, 100);
            /// Decisions gathered before the learner takes them in.
            chunk_steps: usize = 64, int(1, 100_000);
            /// Decisions taken at random before learning starts.
            warmup_steps: u64 = 1000, int(0, 1_000_000_000);
            /// How many of the latest transitions are kept to learn from.
            replay_size: usize = 1_000_000, int(1, 1_000_000_000_000);
            /// Whether checkpoints carry those transitions. Without them a resumed run gathers
            /// `warmup_steps` new ones before it learns again.
            /// A run that stops within `warmup_steps` of its start or resume keeps them anyway.
            save_replay: bool = false, flag();
            /// How fast the target networks follow, at each gradient step.
            tau: f64 = 0.005, float(0.000_001, 1.0);
            /// The share of decisions taken at random after the warm-up.
            random_action_rate: f64 = 0.1, float(0.0, 1.0);
            /// The standard deviation of TD3's and DDPG's actions before the squash. SAC learns its own.
            exploration_noise: f64 = 0.2, float(0.001, 10.0);
            /// The share of each minibatch that comes from `train --demonstrations`.
            demonstration_share: f64 = 0.125, float(0.0, 0.9);
            /// Pulls the policy towards demonstrated actions that the critic rates above its own.
            demonstration_weight: f64 = 1.0, float(0.0, 10_000.0);

            #[export_group(name = "Goals")]
            /// Which states stand in as goals: a later one of the same episode, its last, any of
            /// it, or any in the buffer.
            goal_strategy: Strategy = Strategy::Future, choice(&["future", "final", "episode", "random"]);
            /// Hindsight goals for each real one; 0 turns hindsight off.
            hindsight_goals: usize = 4, int(0, 64);

            #[export_group(name = "Reward Channels")]
            /// The weight of the channels of the kind outcome, and of all that nothing describes.
            outcome_weight: f64 = 1.0, float(0.0, 10_000.0);
            /// The weight of rules and other path channels. With `scale_path`, the share of an
            /// outcome that a typical episode which breaks a rule loses.
            path_weight: f64 = 0.5, float(0.0, 10_000.0);
            /// Whether the path channels are brought to the outcome's size, so that their own
            /// units do not matter, and count for less while few episodes earn the outcome.
            scale_path: bool = true, flag();
            /// The weight of subgoals, approaches and other progress channels.
            progress_weight: f64 = 1.0, float(0.0, 10_000.0);

            #[export_group(name = "Preferences")]
            /// How many labels `tune` wants in all, counting those that the library has.
            labels: usize = 200, int(1, 1_000_000);
            /// Labels before the first fit.
            first_round_labels: usize = 50, int(1, 10_000);
            /// Labels in each later round.
            round_labels: usize = 25, int(1, 10_000);
            /// Which pairs to ask about: those on which the ensemble's members disagree, or any.
            pair_selection: PairSelection = PairSelection::Disagreement, choice(&["disagreement", "uniform"]);
            /// Reward networks, each with its own seed and resample of the labels.
            ensemble_size: usize = 3, int(2, MAX_ENSEMBLE_SIZE as i64);
            /// The members' mean, their minimum, or (`cautious`) the mean less `spread_penalty`
            /// times their spread.
            ensemble_reward: EnsembleReward = EnsembleReward::Mean, choice(&["mean", "minimum", "cautious"]);
            /// See `ensemble_reward`.
            spread_penalty: f64 = 1.0, float(0.0, 100.0);
            /// The spread of the learned reward, as a multiple of the task reward's mean size per
            /// decision. Raise it for more style, lower it if the task suffers.
            learned_reward_weight: f64 = 5.0, float(0.0, 10_000.0);
            /// Whether the learned reward is turned down while the task's success, or else its
            /// return, is below what it was at the start.
            protect_task: bool = true, flag();
            /// Whether the learned reward is turned down while its model does little better than
            /// chance on labels that it never saw.
            doubt_weak_model: bool = true, flag();
            /// The weight of the scene's own rewards; 0 learns from labels alone.
            task_reward_weight: f64 = 1.0, float(0.0, 10_000.0);
            /// How far the policy may move from the one that it started from, in nats of KL
            /// divergence per decision; 0 turns the anchor off.
            kl_budget: f64 = 5.0, float(0.0, 1000.0);
            /// When starting from a policy, only the critic learns for this many steps.
            critic_warmup_steps: u64 = 8192, int(0, 1_000_000_000);
            /// `tune` keeps a checkpoint to roll back to, and clips to look at, this often.
            snapshot_steps: u64 = 50_000, int(1, 1_000_000_000_000);
            /// Whether training stops at the first sign that the policy games the reward model.
            stop_on_gaming: bool = false, flag();

            #[export_group(name = "Imitation")]
            /// Gradient steps of `clone`.
            clone_updates: usize = 1500, int(1, 100_000_000);
            /// Gradient steps of `dpo`.
            dpo_updates: usize = 400, int(1, 100_000_000);
            /// DPO's beta, on log-probabilities summed over a clip: the lower, the further the
            /// policy must move to explain a label.
            dpo_beta: f64 = 0.01, float(0.000_1, 100.0);
            /// Adds cloning of the winners to DPO, which keeps them from becoming less likely. As
            /// in cloning, the policy is then not given its previous action.
            dpo_cloning_weight: f64 = 0.0, float(0.0, 100.0);
            /// The noise that spoils the copies in DPO from demonstrations: a standard deviation
            /// before the squash, and the chance of a random discrete choice.
            dpo_noise: f64 = 0.5, float(0.001, 1.0);
        }
    };
}
