use crate::assert_refused;
use knack_data::config::Config;
use knack_data::settings::{Allowed, DEFINITIONS, Settings};
use proptest::{collection::vec, prelude::*};

fn assigned(assignments: &[&str]) -> anyhow::Result<Config> {
    let mut config = Config::default();
    assignments.iter().try_for_each(|assignment| config.assign(assignment))?;
    Ok(config)
}

#[test]
fn a_misspelt_setting_or_behavior_is_refused_with_the_nearest() {
    assert_refused(assigned(&["lerning_rate=1"]), &["lerning_rate", "\"learning_rate\""]);
    assert_refused(Config::parse(b"[behavior.guard]\ngama = 0.9"), &["gama", "\"gamma\""]);
    let config = assigned(&["gaurd.gamma=0.9"]).unwrap();
    assert_refused(config.check_behaviors(&["thief", "guard"]), &["gaurd", "\"guard\""]);
}

#[test]
fn a_bad_value_names_the_setting_and_what_it_takes() {
    assert_refused(assigned(&["gamma=1.5"]), &["gamma", "0 to 1"]);
    assert_refused(assigned(&["gamma=nan"]), &["gamma"]);
    assert_refused(assigned(&["gamma=0,9"]), &["gamma", "0,9"]);
    assert_refused(assigned(&["epochs=2.5"]), &["epochs", "whole"]);
    assert_refused(assigned(&["backend=gpu"]), &["fused or ndarray"]);
    assert_refused(assigned(&["gamma"]), &["KEY=VALUE"]);
    assert_refused(Config::parse(b"[ppo]\ngamma = 0.9"), &["[ppo]"]);
    assert_refused(Config::parse(b"version = 2"), &["version 2", "update Knack"]);
    assert_refused(Config::parse(b"<<<<<<< HEAD\ngamma = 0.9"), &["line 1", "conflict"]);
}

#[test]
fn a_later_source_wins_even_over_an_earlier_one_for_one_behavior() {
    let mut config = Config::parse(b"epochs = 3\n[behavior.a]\ngamma = 0.5\nepochs = 4").unwrap();
    config.merge(assigned(&["gamma=0.7", "b.steps=1e5"]).unwrap());
    let [a, b] = ["a", "b"].map(|name| config.apply(name, &Settings::default()).unwrap());
    assert_eq!((a.gamma, a.epochs, a.steps), (0.7, 4, Settings::default().steps));
    assert_eq!((b.gamma, b.epochs, b.steps), (0.7, 3, 100_000));
}

#[test]
fn resolved_settings_read_back_the_same_whatever_the_behavior_is_called() {
    let name = "a \"b\".c]\n";
    let settings = Settings { learning_rate: 3e-4, previous_action: true, ..Settings::default() };
    let mut config = assigned(&["seed=7"]).unwrap();
    config.pin(name, &settings);
    let read = Config::parse(config.to_toml().as_bytes()).unwrap();
    assert_eq!(read.seed, Some(7));
    assert_eq!(
        read.apply(name, &Settings { gamma: 0.1, ..Settings::default() }).unwrap(),
        settings
    );
}

#[test]
fn the_manual_lists_every_setting_with_its_default() {
    let manual = include_str!("../../../../docs/settings.md");
    let defaults = Settings::default().to_table();
    for definition in DEFINITIONS {
        let default = defaults[definition.name].to_string().replace('"', "");
        let row = format!("| `{}` | {default} |{} |", definition.name, definition.help);
        assert!(manual.contains(&row), "docs/settings.md lacks the row\n{row}");
    }
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    let clean =
        Config::parse(b"algorithm = \"sac\"\ngamma = 0.5\n[behavior.Guard]\nepochs = 3").unwrap();
    let saved = "\u{feff}# Mine\r\n\r\nAlgorithm = 'SAC'\r\n GAMMA=\"0.5\"\r\n[Behavior.Guard]\r\nEpochs = 3.0\r\n";
    assert_eq!(Config::parse(saved.as_bytes()).unwrap(), clean);
    assert_refused(Config::parse(b"gamma = 0.5\nGamma = 0.6"), &["gamma", "twice"]);
}

proptest! {
    #![proptest_config(crate::seeded(32))]

    #[test]
    fn any_settings_survive_their_file(name in "\\PC{1,12}", shares in vec(0.0..=1.0f64, DEFINITIONS.len())) {
        let value = |allowed, share: f64| -> toml::Value {
            match allowed {
                Allowed::Int(low, high) => (low + ((high - low) as f64 * share) as i64).into(),
                Allowed::Float(low, high) => (low.max(-1e9) * (1.0 - share) + high.min(1e9) * share).into(),
                Allowed::Choice(choices) => choices[(share * 99.0) as usize % choices.len()].into(),
                Allowed::Flag => (share < 0.5).into(),
            }
        };
        let changes = DEFINITIONS.iter().zip(shares).map(|(it, share)| (it.name.to_owned(), value(it.allowed, share)));
        let (settings, mut config) = (Settings::default().with(&changes.collect()).unwrap(), Config::default());
        config.pin(&name, &settings);
        let read = Config::parse(config.to_toml().as_bytes()).unwrap();
        prop_assert_eq!(read.apply(&name, &Settings::default()).unwrap(), settings);
    }
}
